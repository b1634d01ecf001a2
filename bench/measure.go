package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"time"
)

// report prints one figure.
func report(part string, nodes int, what, format string, args ...any) {
	fmt.Printf("%-8s %5d nodes  %-36s %s\n", part, nodes, what, fmt.Sprintf(format, args...))
}

type samples []time.Duration

// rank is the nearest-rank percentile.
func (s samples) rank(percent float64) time.Duration {
	if len(s) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(s))[int(math.Ceil(percent*float64(len(s))/100))-1]
}

func (s samples) String() string {
	ms := func(percent float64) float64 { return s.rank(percent).Seconds() * 1000 }
	return fmt.Sprintf("p50 %.1f ms, p99 %.1f ms, max %.1f ms, of %d", ms(50), ms(99), ms(100), len(s))
}

// sample times f, with a rest after each call.
func sample(times int, rest time.Duration, f func() error) (s samples, err error) {
	for range times {
		began := time.Now()
		if err := f(); err != nil {
			return nil, err
		}
		s = append(s, time.Since(began))
		time.Sleep(rest)
	}
	return s, nil
}

// await asks done at each step until it says yes.
func await(what string, step time.Duration, done func() bool) error {
	const patience = 5 * time.Minute
	for began := time.Now(); time.Since(began) < patience; {
		if time.Sleep(step); done() {
			if *verbose {
				fmt.Fprintf(os.Stderr, "waited %.0f s for %s\n", time.Since(began).Seconds(), what)
			}
			return nil
		}
	}
	return fmt.Errorf("waited %s for %s", patience, what)
}

// awaitCalm waits until memberlist has finished telling everyone of the joins.
// Only its packets of such news are larger than a snapshot.
func awaitCalm() error {
	if err := addRule("news", "udp length > 700", ""); err != nil {
		return err
	}
	return await("the news of joins to end", 2*time.Second, func() bool {
		news, err := takeCount("news")
		return err == nil && news.Packets == 0
	})
}
