package server

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// stallTimeout is how long a client may take over one piece of an event.
	stallTimeout = 10 * time.Second
	maxPiece     = 32 << 10
	// farewell is the time that a stream gets to end cleanly.
	farewell = 200 * time.Millisecond
)

func (s *Server) watch(w http.ResponseWriter, r request) error {
	before, err := s.hub.join()
	if err != nil {
		return err
	}
	defer s.hub.leave()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // Or nginx holds events back.
	if r.Method == http.MethodHead {
		return nil
	}

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	out := &stream{w: w, control: http.NewResponseController(w)}
	defer out.end()
	defer context.AfterFunc(s.hub.life, func() { out.end(); cancel() })()

	mayReadEstate := r.may(readEstate, "")
	// The first, empty event only sends the headers.
	for sent, due := (&frame{number: before}), event(nil); out.send(due); {
		latest := s.hub.next(ctx, sent.number)
		if latest == nil || (latest.beat != sent.beat && !s.mayStillWatch(r, mayReadEstate)) {
			break
		}
		sent, due = latest, latest.since(sent, mayReadEstate)
	}
	return nil
}

// mayStillWatch is false after any change in what the caller may see, since a
// stream cannot take back the estate's details, or send those it has skipped.
func (s *Server) mayStillWatch(r request, mayReadEstate bool) bool {
	r, err := s.readmit(r)
	return err == nil && r.may(readEstate, "") == mayReadEstate
}

// A stream writes events to one client, and gives up on one that stalls.
type stream struct {
	w       http.ResponseWriter
	control *http.ResponseController

	mu    sync.Mutex
	ended bool
}

// send reports whether the stream is still good.
func (s *stream) send(e event) bool {
	for _, part := range e {
		for piece := range slices.Chunk(part, maxPiece) {
			if !s.extend() {
				return false
			}
			if _, err := s.w.Write(piece); err != nil {
				return false
			}
		}
	}
	return s.extend() && s.control.Flush() == nil
}

func (s *stream) extend() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.ended && s.control.SetWriteDeadline(time.Now().Add(stallTimeout)) == nil
}

// end cuts short a send that is under way, and refuses later ones.
func (s *stream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.ended = true
		_ = s.control.SetWriteDeadline(time.Now().Add(farewell)) // It fails only if the connection is closed.
	}
}
