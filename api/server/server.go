package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	readTimeout   = 30 * time.Second
	// callTimeout bounds the work of a request, and leaves time to write why.
	callTimeout    = 30 * time.Second
	writeTimeout   = 2 * callTimeout
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
)

// Server serves the API on any number of listeners.
type Server struct {
	fleet  Fleet
	estate Estate
	log    *slog.Logger
	gate   gate
	hub    *hub
	conns  *connections
	http   *http.Server
}

// New returns a server. It starts nothing until Serve.
func New(options Options) *Server {
	if options.Logger == nil {
		options.Logger = slog.Default()
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	s := &Server{
		fleet:  options.Fleet,
		estate: options.Estate,
		log:    options.Logger,
		gate:   newGate(options.Enforce, options.Tokens),
		hub:    newHub(options),
		conns:  newConnections(),
	}
	s.http = &http.Server{
		Handler:           s.router(),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ConnContext:       withPeer,
		ConnState:         s.conns.track,
	}
	return s
}

// Serve answers on a TCP or Unix listener, and closes it on return. After
// Shutdown it returns nil.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown closes the listeners, ends the watch streams and waits for other
// requests. If ctx ends first, it cuts them off and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.hub.stop()
	s.conns.closeUnused()
	if err := s.http.Shutdown(ctx); err != nil {
		return errors.Join(err, s.http.Close())
	}
	return s.hub.wait(ctx)
}
