// Package agent assembles a Muster node: its reconcilers, gossip, control plane
// and API.
package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/agent/internal/config"
	"github.com/muster/muster/agent/internal/datadir"
	"github.com/muster/muster/agent/internal/estate"
)

// Options says how to start a node.
type Options struct {
	// ConfigFile is the configuration's path. Without one the node runs alone,
	// on loopback.
	ConfigFile string
	// Version is shown to the rest of the fleet.
	Version string
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Agent is a running node.
type Agent struct {
	// closers undo the steps of starting, and run last first.
	closers []func() error
	close   func() error
	failed  chan error
}

// Start runs a node until Close. If it fails, nothing is left running.
func Start(options Options) (*Agent, error) {
	c, err := load(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	a := &Agent{failed: make(chan error, 1)}
	a.close = sync.OnceValue(a.unwind)
	n := &node{Agent: a, config: c, version: options.Version, logger: cmp.Or(options.Logger, slog.Default()), now: time.Now}
	if err := n.start(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// Failed yields an error if one of the node's listeners stops. The node should
// then be closed.
func (a *Agent) Failed() <-chan error { return a.failed }

// Close stops every pass, says goodbye to the fleet and frees the data directory.
func (a *Agent) Close() error { return a.close() }

func (a *Agent) onClose(f func() error) { a.closers = append(a.closers, f) }

func (a *Agent) unwind() (err error) {
	for _, closer := range slices.Backward(a.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// spawn runs loop until the node is closed, which waits for it.
func (a *Agent) spawn(loop func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { loop(ctx) })
	a.onClose(func() error {
		stop()
		running.Wait()
		return nil
	})
}

// serve runs an accept loop, which returns nil when it is told to stop.
func (a *Agent) serve(accept func() error) {
	go func() {
		if err := accept(); err != nil {
			select {
			case a.failed <- err:
			default:
			}
		}
	}()
}

func load(configFile string) (config.Config, error) {
	if configFile == "" {
		return config.Default()
	}
	return config.Load(configFile)
}

// Validate returns every fault of a configuration and of the declaration that
// it names, one a line. It starts nothing.
func Validate(configFile string) error {
	c, err := load(configFile)
	if c.Estate != "" {
		err = errors.Join(err, estate.Validate(c.Estate))
	}
	return err
}

// Reset sets a stopped node's state aside, so that it can join another cluster.
// It returns the folder that now holds that state, or "" if there was none.
func Reset(configFile string) (folder string, err error) {
	c, err := load(configFile)
	if err != nil {
		return "", err
	}
	dir, err := datadir.Open(c.DataDir)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	return dir.SetAside(time.Now())
}
