package gossip

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/api"
)

func TestAgesIgnoreClockSkew(t *testing.T) {
	s := newSim(t, "a", "b", "c")
	s.report("b", api.HealthFailed, "disk full")
	s.run(time.Minute)
	for _, at := range []string{"a", "c"} {
		s.wantAge(at, "b", time.Minute)
		row, _ := s.row(at, "b")
		if row.Health != api.HealthFailed || row.Message != "disk full" {
			t.Errorf("%s sees %+v", at, row)
		}
		if since := s.nodes[at].now().Sub(row.Since); (since - time.Minute).Abs() > 100*time.Millisecond {
			t.Errorf("%s sees it failing for %v", at, since)
		}
	}
}

func TestDuplicatesAndOldSnapshotsChangeNothing(t *testing.T) {
	s := newSim(t, "a", "b")
	var heard [][]byte
	s.tap = func(to string, data []byte) {
		if to == "a" {
			heard = append(heard, data)
		}
	}
	s.report("b", api.HealthConverged, "")
	s.run(time.Second)
	s.report("b", api.HealthFailed, "broken")
	s.run(time.Second)
	s.kill("b")
	s.run(time.Minute)
	for range 20 {
		s.random.Shuffle(len(heard), func(i, j int) { heard[i], heard[j] = heard[j], heard[i] })
		for _, data := range heard {
			s.nodes["a"].receive(data, s.nodes["a"].now())
		}
	}
	s.wantAge("a", "b", time.Minute+time.Second)
	if row, _ := s.row("a", "b"); row.Health != api.HealthFailed || row.Message != "broken" {
		t.Errorf("got %+v", row)
	}
}

func TestWhatWaitedForAFrozenNodeIsNotFresh(t *testing.T) {
	s := newSim(t, "a", "b")
	s.report("b", api.HealthConverged, "")
	s.run(time.Second)
	a, b := s.nodes["a"], s.nodes["b"]
	s.report("b", api.HealthDegraded, "")
	b.step(b.now())
	s.elapsed += 10 * time.Minute
	for _, d := range b.out {
		a.receive(d.data, a.now())
	}
	s.wantAge("a", "b", 10*time.Minute+time.Second)
	b.out = nil
	s.run(time.Second)
	if row, age := s.row("a", "b"); row.Health != api.HealthDegraded || age < 10*time.Minute {
		t.Errorf("once it is awake: %+v, %v old", row, age)
	}
}

func TestLostUrgentSendsAreRepairedWithinASecond(t *testing.T) {
	s := newSim(t, "a", "b")
	toLose := 4
	s.lose = func(from, _ string) bool {
		if from == "b" {
			toLose--
		}
		return from == "b" && toLose >= 0
	}
	s.report("b", api.HealthFailed, "broken")
	s.run(time.Second)
	if row, _ := s.row("a", "b"); row.Health != api.HealthFailed || row.Message != "broken" {
		t.Errorf("got %+v", row)
	}
}

func TestWhatIsUrgent(t *testing.T) {
	now := time.Now()
	before := now.Add(-time.Minute)
	manifest := &Manifest{FreshnessFloor: simFloor, Definitions: []Definition{
		{Name: "gated", Interval: time.Minute, LeaderGated: true},
		{Name: "turns", Interval: time.Minute, LeaderGated: true, TakeTurns: true},
		{Name: "pushed", Interval: time.Hour, Grace: time.Minute, Push: true},
	}}
	for _, c := range []struct {
		name   string
		was    Row
		change func(*Row)
		want   bool
	}{
		{"a stamp", Row{Name: "gated", StampedAt: before}, func(*Row) {}, false},
		{"a message", Row{Name: "gated", StampedAt: before}, func(r *Row) { r.Message = "x" }, false},
		{"a verdict", Row{Name: "gated", StampedAt: before}, func(r *Row) { r.Health = api.HealthFailed }, true},
		{"drift", Row{Name: "gated", StampedAt: before}, func(r *Row) { r.Drift = 1 }, true},
		{"the leader's next pass", Row{Name: "gated", StampedAt: before, Fence: 4}, func(r *Row) { r.Fence = 5 }, false},
		{"a new leader", Row{Name: "gated", StampedAt: before, Fence: 4}, func(r *Row) { r.Fence = 9 }, true},
		{"a routine turn", Row{Name: "turns", StampedAt: before, Fence: 4}, func(r *Row) { r.Fence = 9 }, false},
		{"a stale row's stamp", Row{Name: "gated", StampedAt: now.Add(-time.Hour)}, func(*Row) {}, true},
		{"an early report", Row{Name: "pushed", Source: "s", StampedAt: before}, func(*Row) {}, false},
		{"an overdue report", Row{Name: "pushed", Source: "s", StampedAt: now.Add(-62 * time.Minute)}, func(*Row) {}, true},
	} {
		row := c.was
		row.StampedAt = now
		c.change(&row)
		if got := isNews([]Row{c.was}, []Row{row}, manifest, now); got != c.want {
			t.Errorf("%s: urgent is %v, want %v", c.name, got, c.want)
		}
	}
}

func TestABurstOfChangesCoalesces(t *testing.T) {
	s := newSim(t, "a", "b")
	s.sent = nil
	for i := range 1000 {
		s.report("b", healthCodes[1+i%3], "")
	}
	s.run(time.Second)
	if len(s.sent) > 10 {
		t.Errorf("1000 changes took %d datagrams", len(s.sent))
	}
}

func TestASilentPeerIsAskedAbout(t *testing.T) {
	s := newSim(t, "a", "b", "c")
	s.lose = func(from, to string) bool { return from == "b" && to == "a" }
	for range 10 {
		s.report("b", api.HealthConverged, "fine")
		s.run(time.Minute)
	}
	s.wantAge("a", "b", time.Minute)
	if row, _ := s.row("a", "b"); row.Message != "fine" {
		t.Errorf("the relayed row lost its message: %+v", row)
	}
}

func TestManyRowsArriveThroughLossWithinTheDatagramBudget(t *testing.T) {
	long := strings.Repeat("n", maxName-1)
	s := newSim(t, "a"+long, "b"+long)
	s.lose = func(string, string) bool { return s.random.IntN(5) == 0 }
	b := s.nodes["b"+long]
	var rows []Row
	for i := range MaxRows {
		rows = append(rows, Row{
			Name: "pushed", Source: fmt.Sprintf("%063d", i), Health: api.HealthFailed, Drift: 1 << 30, Blocked: 1 << 30,
			Message: fmt.Sprint(s.random.Uint64()), StampedAt: b.now().Add(-1000 * time.Hour), RanAt: b.now(), Since: b.now(),
		})
	}
	b.setRows(rows, b.now())
	s.run(3 * simPeriod)
	got := s.member("a"+long, "b"+long).Rows
	if len(got) != MaxRows || got[MaxRows-1].Message != rows[MaxRows-1].Message {
		t.Errorf("%d of %d rows arrived, or the last lacks its message", len(got), MaxRows)
	}
	if largest := slices.Max(s.sent); largest > 1365-2-maxName {
		t.Errorf("a datagram had %d bytes", largest)
	}
}

func TestFiftyQuietRowsCostLittle(t *testing.T) {
	s := newSim(t, "a", "b")
	b := s.nodes["b"]
	var rows []Row
	for i := range 50 {
		at := b.now().Add(-time.Duration(i) * time.Second)
		rows = append(rows, Row{Name: fmt.Sprint("job", i), Health: api.HealthConverged, StampedAt: at, RanAt: at, Since: at})
	}
	b.setRows(rows, b.now())
	s.run(time.Second)
	s.sent = nil
	s.run(3 * simPeriod)
	if len(s.sent) != 6 || slices.Max(s.sent) > 330 {
		t.Errorf("two nodes sent %v in three periods; want six datagrams of at most 330 bytes", s.sent)
	}
}

func TestMessagesLastWhileNewNotesAreAwaited(t *testing.T) {
	s := newSim(t, "a", "b")
	b := s.nodes["b"]
	kept := Row{Name: "job1", Health: api.HealthFailed, Message: "broken", StampedAt: b.now()}
	turned := Row{Name: "job2", Health: api.HealthFailed, Message: "also broken", StampedAt: b.now()}
	publish := func(want string, rows ...Row) {
		t.Helper()
		b.setRows(rows, b.now())
		s.run(2 * simPeriod)
		var got []string
		for _, row := range s.member("a", "b").Rows {
			got = append(got, row.Message)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("the messages are %q, want %q", got, want)
		}
	}
	publish("broken|also broken", kept, turned)
	s.lose = func(from, _ string) bool { return from == "a" }
	publish("|broken|", Row{Name: "job0", Health: api.HealthConverged, Message: "new"}, kept, Row{Name: "job2", Health: api.HealthConverged})
	s.lose = nil
	publish("broken|also broken", kept, turned)
}

func TestASnapshotReplacesAllRows(t *testing.T) {
	s := newSim(t, "a", "b")
	s.report("b", api.HealthConverged, "")
	s.run(time.Second)
	s.nodes["b"].setRows(nil, s.nodes["b"].now())
	s.run(time.Second)
	if rows := s.member("a", "b").Rows; len(rows) != 0 {
		t.Errorf("still has %+v", rows)
	}
}

func TestALostNodeOutlivesRestarts(t *testing.T) {
	s := newSim(t, "a", "b", "c")
	s.report("c", api.HealthConverged, "last words")
	s.run(time.Second)
	s.kill("c")
	s.run(10 * time.Second)

	s.start("a", s.kill("a"))
	if row, _ := s.row("a", "c"); !row.AgeUnknown {
		t.Error("a row from disk must be stale until its age is heard")
	}
	s.run(time.Second)
	s.wantAge("a", "c", 12*time.Second)

	savedA, savedB := s.kill("a"), s.kill("b")
	s.start("a", savedA)
	s.start("b", savedB)
	s.start("d", nil)
	s.run(time.Second)
	for _, at := range []string{"a", "b", "d"} {
		if row, _ := s.row(at, "c"); !row.AgeUnknown || row.Message != "last words" || s.member(at, "c").State != api.NodeFailed {
			t.Errorf("after every node restarted, %s has %+v", at, s.member(at, "c"))
		}
	}
}

func TestGoodbye(t *testing.T) {
	s := newSim(t, "a", "b")
	s.nodes["b"].leave(s.nodes["b"].now())
	s.run(time.Second)
	saved := s.kill("b")
	if state := s.member("a", "b").State; state != api.NodeLeft {
		t.Fatalf("state is %s", state)
	}
	s.start("b", saved)
	s.run(time.Second)
	if m := s.member("a", "b"); m.State != api.NodeAlive || !m.Current || m.Addr != s.nodes["b"].own.about.Addr {
		t.Errorf("after it came back at a new address: %+v", m)
	}
}

func TestAWipedNodeJumpsPastItsOldBoot(t *testing.T) {
	s := newSim(t, "a", "b")
	for range 3 {
		s.start("b", s.kill("b"))
	}
	s.report("b", api.HealthConverged, "")
	s.run(time.Minute)
	s.kill("b")
	s.start("b", nil)
	s.report("b", api.HealthFailed, "")
	s.run(time.Second)
	if row, _ := s.row("a", "b"); row.Health != api.HealthFailed || s.nodes["b"].own.boot != 5 {
		t.Errorf("boot %d, row %+v", s.nodes["b"].own.boot, row)
	}
}

func TestForget(t *testing.T) {
	s := newSim(t, "a", "b", "c", "d")
	s.report("c", api.HealthConverged, "")
	s.run(time.Minute)
	a := s.nodes["a"]
	for name, want := range map[string]error{"a": ErrNodeAlive, "c": ErrNodeAlive, "x": ErrUnknownNode} {
		if err := a.forget(name, a.now()); !errors.Is(err, want) {
			t.Errorf("forgetting %s: %v, want %v", name, err, want)
		}
	}
	s.kill("c")
	absent := s.kill("d") // it misses the tombstone, and still has c on disk
	if err := a.forget("c", a.now()); err != nil {
		t.Fatal(err)
	}
	s.run(time.Second)
	s.start("a", s.kill("a"))
	s.start("d", absent)
	s.run(time.Minute)
	for at := range s.nodes {
		if m := s.member(at, "c"); m != nil {
			t.Errorf("%s still has %+v", at, m)
		}
	}

	s.start("c", nil)
	s.report("c", api.HealthDegraded, "")
	s.run(time.Second)
	if row, _ := s.row("b", "c"); row.Health != api.HealthDegraded {
		t.Errorf("a wiped node of that name did not come back: %+v", row)
	}
}

func TestTwoLiveNodesWithOneName(t *testing.T) {
	s := newSim(t, "a", "b#1", "b#2")
	s.run(2 * simPeriod)
	for at, other := range map[string]string{"b#1": "b#2", "b#2": "b#1"} {
		if twin := s.member(at, "b").Twin; twin != s.nodes[other].own.about.Addr.String() {
			t.Errorf("%s names %q as its twin", at, twin)
		}
		if boot := s.nodes[at].own.boot; boot > 2 {
			t.Errorf("%s fought its twin up to boot %d", at, boot)
		}
	}
	if s.member("a", "b").Twin == "" {
		t.Error("a third node does not show the clash")
	}
	s.kill("b#2")
	s.report("b#1", api.HealthDegraded, "")
	s.run(5 * simPeriod)
	if row, _ := s.row("a", "b"); s.member("a", "b").Twin != "" || row.Health != api.HealthDegraded {
		t.Errorf("after the twin went: %+v", s.member("a", "b"))
	}
}

func TestMalformedDatagramsAreCountedAndDropped(t *testing.T) {
	s := newSim(t, "a", "b")
	a := s.nodes["a"]
	whole := message{kind: kindSnapshot, from: identity{"x", 1}, subject: "x", version: version{1, 1},
		part: part{0, 1, s.nodes["b"].snapshot(s.nodes["b"].now()).data}}.encode()
	bad := [][]byte{append([]byte{wireFormat + 1}, whole[1:]...), {wireFormat, 99, 1, 'x', 0, 0, 0, 0, 0}}
	for cut := range whole {
		bad = append(bad, whole[:cut])
	}
	for _, data := range bad {
		a.receive(data, a.now())
	}
	if a.counters.Dropped != uint64(len(bad)) || s.member("a", "x") != nil {
		t.Errorf("dropped %d of %d; roster has %+v", a.counters.Dropped, len(bad), s.member("a", "x"))
	}
}

func FuzzReceive(f *testing.F) {
	seeds := newSim(f)
	seeds.tap = func(_ string, data []byte) { f.Add(data) }
	seeds.start("a", nil)
	seeds.start("b", nil)
	seeds.report("b", api.HealthFailed, "broken")
	seeds.run(time.Second)
	f.Fuzz(func(t *testing.T, data []byte) {
		s := newSim(t, "a", "b")
		s.report("a", api.HealthDegraded, "")
		s.nodes["a"].receive(data, s.nodes["a"].now())
		s.run(100 * time.Millisecond)
		if row, _ := s.row("a", "a"); row.Health != api.HealthDegraded {
			t.Errorf("a datagram changed the receiver's own row to %+v", row)
		}
	})
}
