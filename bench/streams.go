package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/muster/muster/api"
)

// A stream reads the watch route as a console would, but decodes nothing: 200
// consoles that did would measure this machine, and not the agent.
type stream struct {
	io.Closer
	first int
	later atomic.Int64
	// wanted is the text that is looked for, and found gets the time it came.
	wanted atomic.Pointer[[]byte]
	found  chan time.Time
}

func (s *scene) openStream() (*stream, error) {
	body, err := s.open(api.PathWatch)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, 16<<20)
	st := &stream{Closer: body, found: make(chan time.Time, 1)}
	for !bytes.HasPrefix(lines.Bytes(), []byte("data:")) {
		if !lines.Scan() {
			return nil, errors.Join(errors.New("the stream ended"), lines.Err(), body.Close())
		}
	}
	st.first = len(lines.Bytes())
	go func() {
		for lines.Scan() {
			st.later.Add(int64(len(lines.Bytes()) + 1))
			if text := st.wanted.Load(); text != nil && bytes.Contains(lines.Bytes(), *text) {
				st.wanted.Store(nil)
				st.found <- time.Now()
			}
		}
	}()
	return st, nil
}

func (s *scene) oneStream() error {
	const window = 16 * time.Second
	st, err := s.openStream()
	if err != nil {
		return err
	}
	defer st.Close()
	cost, err := s.costOf(func() error { s.churn(window); return nil })
	s.report("one stream, a change each second", "%d KB at first, then %.1f KB/s", st.first/1000, float64(st.later.Load())/window.Seconds()/1000)
	s.report("  the agent meanwhile", "%s", cost)
	return err
}

// manyStreams times changes to 199 streams, and again beside one that stalls.
func (s *scene) manyStreams() error {
	streams, failures := make([]*stream, 199), make(chan error)
	for i := range streams {
		go func() {
			var err error
			streams[i], err = s.openStream()
			failures <- err
		}()
	}
	for range streams {
		if err := <-failures; err != nil {
			return err
		}
	}
	if err := s.timeChanges("a change reaches 199 streams", streams, 1000); err != nil {
		return err
	}
	// The first event is more than the socket holds, so the agent blocks at once.
	stalled, err := s.open(api.PathWatch)
	if err != nil {
		return err
	}
	defer time.AfterFunc(time.Minute, func() { _ = stalled.Close() }).Stop()
	if err := s.timeChanges("the same, beside one stalled", streams, 2000); err != nil {
		return err
	}
	held, err := io.Copy(io.Discard, stalled)
	s.report("the stalled one", "had %d KB waiting, then: %v", held/1000, err)
	return nil
}

func (s *scene) timeChanges(what string, streams []*stream, base int) error {
	var took samples
	cost, err := s.costOf(func() error {
		for i := range 20 {
			next := time.After(613 * time.Millisecond)
			d, err := s.timeChange(streams, base+i)
			if err != nil {
				return err
			}
			took = append(took, d)
			<-next
		}
		return nil
	})
	s.report(what, "%s", took)
	s.report("  the agent meanwhile", "%s", cost)
	return err
}

func (s *scene) timeChange(streams []*stream, drift int) (longest time.Duration, err error) {
	for _, st := range streams {
		st.wanted.Store(new(fmt.Appendf(nil, `"drift":%d,`, drift)))
	}
	began, patience := time.Now(), time.After(10*time.Second)
	s.workers[0].drift(drift)
	for _, st := range streams {
		select {
		case at := <-st.found:
			longest = max(longest, at.Sub(began))
		case <-patience:
			return 0, errors.New("a change did not reach a stream")
		}
	}
	return longest, nil
}
