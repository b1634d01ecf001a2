package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"
)

const (
	batches   = 10
	batchSize = 10
	roundGap  = 250 * time.Millisecond
)

// spread times a change of verdict and a Serf user event to the last node
// and, from 200 nodes, measures the steady traffic.
func spread(nodes int) error {
	s, rival, err := startBoth(nodes, time.Minute, 2*time.Minute)
	if err != nil {
		return err
	}
	if nodes >= 200 {
		if err := s.traffic(); err != nil {
			return err
		}
	}
	return race("spread", s, rival, func() {})
}

// loss is spread with 5% of all packets dropped. Its rows last 18 s and not
// three minutes, so that the run is long enough for them to go stale.
func loss(nodes int) error {
	const floor = 18 * time.Second
	s, rival, err := startBoth(nodes, floor/3, floor)
	if err != nil {
		return err
	}
	if err := addRule("arrived", "", ""); err != nil {
		return err
	}
	if err := addRule("lost", "numgen random mod 100 < 5", "drop"); err != nil {
		return err
	}
	var seen census
	if err := race("loss", s, rival, func() { s.addTo(&seen) }); err != nil {
		return err
	}
	all, err := takeCount("arrived")
	if err != nil {
		return err
	}
	lost, err := takeCount("lost")
	report("loss", nodes, "packets dropped", "%.1f%%", 100*lost.Packets/all.Packets)
	report("loss", nodes, "stale rows", "%d of %d looked at; the oldest %.1f s of %s allowed; %d nodes taken for lost",
		seen.stale, seen.rows, seen.oldest.Seconds(), floor, seen.lost)
	return err
}

func startBoth(nodes int, interval, floor time.Duration) (*swarm, *serfs, error) {
	defer shareHeap(nodes)()
	rival, err := startSerfs(nodes)
	if err != nil {
		return nil, nil, err
	}
	s, err := startSwarm(nodes, interval, floor)
	if err != nil {
		return nil, nil, err
	}
	return s, rival, awaitCalm()
}

// race takes turns between the two, from the same random nodes.
func race(part string, s *swarm, rival *serfs, between func()) error {
	random, nodes := rand.New(rand.NewPCG(1, 2)), len(s.nodes)
	var ours samples
	for range batches {
		runtime.GC() // Now, while neither side is being timed.
		for range batchSize {
			origin, next := random.IntN(nodes), time.After(roundGap)
			took := s.change(origin, len(ours)+1)
			if ours = append(ours, took); took > 10*time.Second {
				return fmt.Errorf("%d nodes of each kind overload this machine: change %d took %s, and all so far: %s", nodes, len(ours), took, ours)
			}
			if err := rival.send(origin, len(ours)); err != nil {
				return err
			}
			between()
			<-next
		}
		time.Sleep(1200 * time.Millisecond)
	}
	theirs, missed := rival.times()
	sooner := func(percent float64) float64 { return float64(theirs.rank(percent)) / float64(ours.rank(percent)) }
	report(part, nodes, "Muster: a verdict reaches all", "%s", ours)
	report(part, nodes, "Serf: a user event reaches all", "%s; %d more missed a node", theirs, missed)
	report(part, nodes, "Muster is sooner by", "%.0fx at p50, %.0fx at p99", sooner(50), sooner(99))
	return nil
}
