package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/muster/muster/agent/internal/config"
	"github.com/muster/muster/agent/internal/control"
	"github.com/muster/muster/agent/internal/datadir"
	"github.com/muster/muster/agent/internal/lock"
	"github.com/muster/muster/agent/internal/peer"
	"github.com/muster/muster/agent/internal/runner"
	"github.com/muster/muster/api/server"
	"github.com/muster/muster/gossip"
)

const shutdownGrace = 3 * time.Second

// node is the parts of a running agent.
type node struct {
	*Agent
	config  config.Config
	version string
	logger  *slog.Logger
	now     func() time.Time

	dir       *datadir.Dir
	listeners listeners
	port      *peer.Port
	gossip    *gossip.Node
	// control is filled in after the parts that use it are made, because gossip
	// starts with their rows and facts, and the control plane needs gossip.
	control struct{ *control.Plane }
	runner  *runner.Runner
	estate  *estates

	savedRoster, savedResults json.RawMessage
	firstRows                 []gossip.Row
}

// start does all that can refuse before anything that runs a command.
func (n *node) start() error {
	for _, step := range []func() error{n.openData, n.listen, n.openPort, n.makeRunner, n.startGossip, n.startControl} {
		if err := step(); err != nil {
			return err
		}
	}
	n.spawn(n.runner.Run)
	n.spawn(n.estate.runAtStartup)
	n.spawn(n.estate.follow)
	n.spawn(n.logRoster)
	n.serveAPI()
	n.logger.Info("running", "node", n.config.Node, "version", n.version, "dataDir", n.config.DataDir,
		"api", "http://"+n.listeners.api.Addr().String(), "socket", n.listeners.socket.Addr().String())
	return nil
}

// openData checks the format of everything stored before anything is written.
func (n *node) openData() (err error) {
	if n.dir, err = datadir.Open(n.config.DataDir); err != nil {
		return err
	}
	n.onClose(n.dir.Close)
	if n.savedRoster, err = n.dir.Load(datadir.Roster); err != nil {
		return err
	}
	if n.savedResults, err = n.dir.Load(datadir.Results); err != nil {
		return err
	}
	return control.CheckStored(n.dir.Path(datadir.Control))
}

func (n *node) saver(entry datadir.Entry) func(json.RawMessage) error {
	return func(data json.RawMessage) error { return n.dir.Save(entry, data) }
}

func (n *node) openPort() (err error) {
	if n.config.Cluster.Keys == nil {
		// A lone node needs no key file, and with a key that nobody else has, its
		// ports are still closed to strangers.
		key := make([]byte, 32)
		_, _ = rand.Read(key) // it never fails
		n.config.Cluster.Keys = [][]byte{key}
	}
	if n.port, err = peer.New(n.config.Cluster.Name, n.config.Cluster.Keys, n.logger); err == nil {
		n.onClose(n.port.Close)
	}
	return err
}

func (n *node) makeRunner() (err error) {
	n.estate = newEstates(n)
	n.runner, err = runner.New(runner.Options{
		Holder:         lock.Holder{Node: n.config.Node, Run: rand.Text()},
		Jobs:           n.jobs(),
		FreshnessFloor: n.config.FreshnessFloor,
		LockTTL:        n.config.Cluster.LockTTL,
		Locks:          &n.control,
		Publish:        n.publish,
		Saved:          n.savedResults,
		Save:           n.saver(datadir.Results),
		Logger:         n.logger,
		Now:            n.now,
	})
	if errors.Is(err, runner.ErrDamagedResults) {
		return datadir.Damaged(n.dir.Path(datadir.Results), err)
	}
	return err
}

func (n *node) publish(rows []gossip.Row) {
	if n.gossip == nil {
		n.firstRows = slices.Clone(rows)
		return
	}
	n.gossip.SetRows(rows)
}

func (n *node) startGossip() (err error) {
	cluster := n.config.Cluster
	c := gossip.Config{
		Name: n.config.Node, Cluster: cluster.Name, Keys: cluster.Keys,
		Manifest: gossip.Manifest{
			Version: n.version, Voters: cluster.Voters, FreshnessFloor: n.config.FreshnessFloor, LockTTL: cluster.LockTTL,
		},
		Facts: gossip.Facts{Declares: n.config.Estate != "", Declaration: n.estate.Digest()},
		Rows:  n.firstRows,
		Saved: n.savedRoster, Save: n.saver(datadir.Roster), Logger: n.logger, Now: n.now,
	}
	for _, job := range n.runner.Jobs {
		c.Manifest.Definitions = append(c.Manifest.Definitions, job.Definition)
	}
	if cluster.Enabled {
		c.Bind, c.Advertise, c.Join = cluster.Bind, cluster.Advertise, cluster.Join
	}
	if n.gossip, err = gossip.Start(c); errors.Is(err, gossip.ErrDamagedRoster) {
		return datadir.Damaged(n.dir.Path(datadir.Roster), err)
	} else if err != nil {
		return err
	}
	n.onClose(n.gossip.Close)
	return nil
}

func (n *node) startControl() (err error) {
	n.control.Plane, err = control.Open(control.Options{
		Node: n.config.Node, Voters: n.config.Cluster.Voters, Dir: n.dir.Path(datadir.Control),
		Gossip: n.gossip, Port: n.port, Logger: n.logger, Now: n.now,
	})
	if err != nil {
		return err
	}
	n.onClose(n.control.Close)
	if n.listeners.peer != nil {
		n.serve(func() error { return n.port.Serve(n.listeners.peer) })
	}
	return nil
}

func (n *node) serveAPI() {
	options := server.Options{Fleet: fleet{n}, Estate: n.estate, Enforce: n.config.Auth.Enforce, Logger: n.logger, Now: n.now}
	for _, t := range n.config.Auth.Tokens {
		options.Tokens = append(options.Tokens, server.Token{Principal: t.Principal, Secret: t.Token, Roles: t.Roles, Scopes: t.Scopes})
	}
	s := server.New(options)
	n.serve(func() error { return s.Serve(n.listeners.api) })
	n.serve(func() error { return s.Serve(n.listeners.socket) })
	n.onClose(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if s.Shutdown(ctx) != nil {
			n.logger.Warn("cut off API requests that were still running")
		}
		return nil
	})
}
