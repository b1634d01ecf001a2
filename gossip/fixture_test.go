package gossip

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/muster/muster/api"
)

var record = flag.Bool("record", false, "write the fixture of a new wire format")

// fixture is all that node a heard in a short exchange, in a released format.
// Fixtures are never changed: each later release must read every one.
type fixture struct {
	Datagrams [][]byte
	Digest    []byte
}

func recordFixture(t *testing.T) {
	s := newSim(t)
	var f fixture
	s.tap = func(to string, data []byte) {
		if to == "a" {
			f.Datagrams = append(f.Datagrams, data)
		}
	}
	for _, name := range []string{"a", "b", "c"} {
		s.start(name, nil)
	}
	b := s.nodes["b"]
	ago := func(minutes int) time.Time { return b.now().Add(-time.Duration(minutes) * time.Minute) }
	b.setAbout(about{Addr: b.own.about.Addr, Facts: Facts{ClusterID: "cluster", ServerID: "server", LeadsTerm: 3}}, b.now())
	b.setRows([]Row{
		{Name: "job1", Health: api.HealthFailed, Drift: 2, Blocked: 3, Message: "no space", Fence: 7, Errored: true, Streak: 4,
			StampedAt: ago(1), RanAt: ago(2), Since: ago(5), GoodAt: ago(6), Took: 3 * time.Second},
		{Name: "pushed", Source: "db", Serial: 9, Health: api.HealthConverged, ClaimsLead: true,
			StampedAt: ago(9), RanAt: ago(9), Since: ago(9), RunningSince: ago(1)},
	}, b.now())
	s.run(time.Second)
	s.kill("c")
	if err := b.forget("c", b.now()); err != nil {
		t.Fatal(err)
	}
	s.run(time.Second)
	f.Digest = b.digest()
	data, _ := json.MarshalIndent(f, "", " ")
	file, err := os.OpenFile(fmt.Sprintf("testdata/format-%d.json", wireFormat), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		defer file.Close()
		_, err = file.Write(data)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryReleasedFormatIsRead(t *testing.T) {
	if *record {
		recordFixture(t)
	}
	files, _ := filepath.Glob("testdata/format-*.json")
	if len(files) != wireFormat {
		t.Fatalf("the fixtures are %v; add that of format %d with -record", files, wireFormat)
	}
	for _, file := range files {
		var f fixture
		if data, err := os.ReadFile(file); err != nil || json.NewDecoder(bytes.NewReader(data)).Decode(&f) != nil {
			t.Fatalf("cannot read %s: %v", file, err)
		}
		s := newSim(t, "a", "late")
		a, late := s.nodes["a"], s.nodes["late"]
		for _, data := range f.Datagrams {
			a.receive(data, a.now())
		}
		late.mergeDigest(f.Digest, late.now())
		if _, forgotten := late.tombstones["c"]; !forgotten || a.counters.Dropped > 0 || s.member("a", "c") != nil {
			t.Errorf("%s: a tombstone was missed, or %d datagrams were dropped", file, a.counters.Dropped)
		}

		b := s.member("a", "b")
		got := fmt.Sprintln(b.Facts.ClusterID, b.Facts.ServerID, b.Facts.LeadsTerm, b.Manifest.FreshnessFloor, b.Manifest.Definitions[50].Push)
		age := func(t time.Time) time.Duration {
			return min(a.now().Sub(t), time.Hour).Round(time.Minute) / time.Minute
		}
		for _, r := range b.Rows {
			got += fmt.Sprintf("%s/%s %s %q drift %d blocked %d fence %d serial %d streak %d %v %v took %v ages %d %d %d %d %d\n",
				r.Name, r.Source, r.Health, r.Message, r.Drift, r.Blocked, r.Fence, r.Serial, r.Streak, r.Errored, r.ClaimsLead, r.Took,
				age(r.StampedAt), age(r.RanAt), age(r.Since), age(r.GoodAt), age(r.RunningSince))
		}
		if want := `cluster server 3 2m0s true
job1/ failed "no space" drift 2 blocked 3 fence 7 serial 0 streak 4 true false took 3s ages 1 2 5 6 60
pushed/db converged "" drift 0 blocked 0 fence 0 serial 9 streak 0 false true took 0s ages 9 9 9 9 1
`; got != want {
			t.Errorf("%s gives\n%swant\n%s", file, got, want)
		}
	}
}
