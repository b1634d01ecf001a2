package main

import (
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/serf/serf"
)

// serfs is a Serf cluster with its default LAN settings and a key.
type serfs struct {
	nodes []*serf.Serf

	mu     sync.Mutex
	events map[string]*serfEvent
}

type serfEvent struct {
	sentAt, lastAt time.Time
	arrivals       int
}

func startSerfs(nodes int) (*serfs, error) {
	s, key := &serfs{events: map[string]*serfEvent{}}, newKey()
	for i := range nodes {
		c, events, addr := serf.DefaultConfig(), make(chan serf.Event, 1024), loopback(serfPort+i)
		c.NodeName, c.EventCh, c.LogOutput = nodeName(i), events, io.Discard
		m := c.MemberlistConfig
		m.BindAddr, m.BindPort = addr.Addr().String(), int(addr.Port())
		m.AdvertiseAddr, m.AdvertisePort, m.SecretKey, m.LogOutput = m.BindAddr, m.BindPort, key, io.Discard
		go s.listen(events)
		node, err := serf.Create(c)
		if err == nil && i > 0 {
			_, err = node.Join([]string{loopback(serfPort).String()}, true)
		}
		if err != nil {
			return nil, err
		}
		s.nodes = append(s.nodes, node)
		time.Sleep(startGap)
	}
	return s, await("Serf to settle", time.Second, s.settled)
}

// settled has a node that missed a join ask again, and not wait for its next sync.
func (s *serfs) settled() bool {
	if slices.ContainsFunc(s.nodes, func(n *serf.Serf) bool { return n.Stats()["intent_queue"] != "0" }) {
		return false
	}
	behind := slices.DeleteFunc(slices.Clone(s.nodes), func(n *serf.Serf) bool { return n.NumNodes() == len(s.nodes) })
	for _, n := range behind {
		_, _ = n.Memberlist().Join([]string{loopback(serfPort).String()}) // The next round tries again.
	}
	return len(behind) == 0
}

func (s *serfs) listen(events <-chan serf.Event) {
	for event := range events {
		if user, ok := event.(serf.UserEvent); ok {
			s.mu.Lock()
			e := s.events[user.Name]
			e.lastAt, e.arrivals = time.Now(), e.arrivals+1
			s.mu.Unlock()
		}
	}
}

func (s *serfs) send(origin, number int) error {
	name := strconv.Itoa(number)
	s.mu.Lock()
	s.events[name] = &serfEvent{sentAt: time.Now()}
	s.mu.Unlock()
	return s.nodes[origin].UserEvent(name, []byte(flipped+" degraded"), false)
}

// stop returns how long each event took to reach every node. Events whose gossip
// missed a node wait for a sync, and are only counted, in Serf's favour.
func (s *serfs) stop() (took samples, missed int) {
	const patience = 3 * time.Second
	time.Sleep(patience)
	for _, n := range s.nodes {
		_ = n.Shutdown() // It fails only to close a socket.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.events {
		if d := e.lastAt.Sub(e.sentAt); e.arrivals == len(s.nodes) && d < patience {
			took = append(took, d)
		}
	}
	return took, len(s.events) - len(took)
}
