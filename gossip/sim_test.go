package gossip

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/api"
)

const (
	simFloor  = 2 * time.Minute
	simPeriod = simFloor / 6
)

// sim runs engines on a fake clock and a network in memory. It stands in for
// memberlist: the test says who is linked to whom.
type sim struct {
	t       testing.TB
	elapsed time.Duration
	random  *rand.Rand
	nodes   map[string]*simNode
	ports   uint16
	// lose decides whether a datagram is lost.
	lose func(from, to string) bool
	// sent is every datagram's size, and tap sees each that is delivered.
	sent []int
	tap  func(to string, data []byte)
}

type simNode struct {
	*engine
	sim *sim
	// epoch is its wall clock at the start. No two nodes agree.
	epoch time.Time
}

func (n *simNode) now() time.Time { return n.epoch.Add(n.sim.elapsed) }

func newSim(t testing.TB, names ...string) *sim {
	s := &sim{t: t, random: rand.New(rand.NewPCG(1, 2)), nodes: map[string]*simNode{}}
	for _, name := range names {
		s.start(name, nil)
	}
	s.run(time.Second)
	return s
}

func simManifest() Manifest {
	m := Manifest{Version: "test", FreshnessFloor: simFloor}
	for i := range 50 {
		m.Definitions = append(m.Definitions, Definition{Name: fmt.Sprint("job", i), Interval: time.Minute})
	}
	m.Definitions = append(m.Definitions, Definition{Name: "pushed", Interval: time.Hour, Push: true})
	return m
}

// start runs a node at a new address. The key may have a suffix after "#", to
// run two nodes of one name.
func (s *sim) start(key string, saved []byte) {
	s.ports++
	n := &simNode{sim: s, epoch: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(key[0]-'a') * 5 * time.Hour)}
	name := key
	if i := slices.Index([]byte(key), '#'); i >= 0 {
		name = key[:i]
	}
	addr := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), s.ports)
	n.engine = newEngine(identity{name, s.random.Uint32()}, addr, simManifest(), s.random, n.now())
	if saved != nil {
		if err := n.restore(saved, n.now()); err != nil {
			s.t.Fatal(err)
		}
	}
	for _, other := range s.nodes {
		n.link(other.self, other.own.about.Addr, n.now())
		other.link(n.self, addr, other.now())
		n.mergeDigest(other.digest(), n.now())
		other.mergeDigest(n.digest(), other.now())
	}
	s.nodes[key] = n
}

// kill ends a node, tells the others, and returns its saved roster.
func (s *sim) kill(key string) []byte {
	n := s.nodes[key]
	delete(s.nodes, key)
	for _, other := range s.nodes {
		other.unlink(n.self, other.now())
	}
	saved, err := json.Marshal(n.save())
	if err != nil {
		s.t.Fatal(err)
	}
	return saved
}

func (s *sim) run(d time.Duration) {
	keys := slices.Sorted(maps.Keys(s.nodes))
	byAddr := map[netip.AddrPort]string{}
	for key, n := range s.nodes {
		byAddr[n.own.about.Addr] = key
	}
	for end := s.elapsed + d; s.elapsed < end; s.elapsed += busyStep {
		for _, key := range keys {
			n := s.nodes[key]
			n.step(n.now())
			out := n.out
			n.out = nil
			for _, d := range out {
				s.deliver(key, byAddr[d.to], d.data)
			}
		}
	}
}

func (s *sim) deliver(from, to string, data []byte) {
	s.sent = append(s.sent, len(data))
	n := s.nodes[to]
	if n == nil || (s.lose != nil && s.lose(from, to)) {
		return
	}
	if s.tap != nil {
		s.tap(to, data)
	}
	n.receive(data, n.now())
}

// report has a node finish a pass of job0.
func (s *sim) report(key string, health api.Health, message string) {
	n := s.nodes[key]
	now := n.now()
	n.setRows([]Row{{Name: "job0", Health: health, Message: message, StampedAt: now, RanAt: now, Since: now}}, now)
}

func (s *sim) member(at, name string) *Member {
	return s.nodes[at].currentView(s.nodes[at].now()).Member(name)
}

// row returns the first row of a node as another sees it, and its age there.
func (s *sim) row(at, name string) (Row, time.Duration) {
	s.t.Helper()
	m := s.member(at, name)
	if m == nil || len(m.Rows) == 0 {
		s.t.Fatalf("%s has no row of %s", at, name)
	}
	return m.Rows[0], s.nodes[at].now().Sub(m.Rows[0].StampedAt)
}

func (s *sim) wantAge(at, name string, want time.Duration) {
	s.t.Helper()
	if row, age := s.row(at, name); row.AgeUnknown || age < want || age > want+100*time.Millisecond {
		s.t.Errorf("%s sees %s's row as %v old (unknown: %v), want %v", at, name, age, row.AgeUnknown, want)
	}
}
