// Package control is the control plane: locks and replicated state, on Raft.
// Every node runs it. Those that are not Raft's leader pass requests to the one
// that is.
package control

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/muster/muster/agent/internal/peer"
	"github.com/muster/muster/agent/internal/state"
	"github.com/muster/muster/api"
	"github.com/muster/muster/gossip"
)

// electionTimeout lets a new leader take over within about two seconds, which
// a pass that is due has to wait for.
const electionTimeout = 500 * time.Millisecond

// Gossip is how the control plane finds nodes and tells them of itself.
type Gossip interface {
	View() gossip.View
	Changed() <-chan struct{}
	UpdateFacts(func(*gossip.Facts))
}

// Options is what a Plane is made from.
type Options struct {
	Node   string
	Voters []string
	// Dir is the folder for Raft's files, which CheckStored has passed.
	Dir    string
	Gossip Gossip
	// Copied is the part of the state whose revision the leader gossips.
	Copied state.Selection
	// Port must not be serving yet.
	Port   *peer.Port
	Logger *slog.Logger
	Now    func() time.Time
}

// Plane is one node's part of the control plane.
type Plane struct {
	Options
	self      server
	store     *store
	fsm       *fsm
	transport *raft.NetworkTransport
	raft      *raft.Raft
	clusterID atomic.Pointer[string]
	// term is set while this node leads and has caught up with its log.
	term atomic.Pointer[term]

	// publishing keeps facts from going out in the wrong order.
	publishing sync.Mutex

	stop context.CancelFunc
	loop sync.WaitGroup
}

// Open starts Raft from what is stored.
func Open(options Options) (_ *Plane, err error) {
	p := &Plane{Options: options}
	logger := raftLogger(options.Logger)
	if p.store, err = openStore(options.Dir, logger); err != nil {
		return nil, err
	}
	p.self = server{name: options.Node, id: p.store.serverID}
	db, err := state.Open(options.Dir)
	if err != nil {
		return nil, errors.Join(err, p.store.Close())
	}
	p.fsm = &fsm{db: db}
	if err := p.startRaft(logger); err != nil {
		return nil, errors.Join(fmt.Errorf("starting Raft from %s: %w", options.Dir, err), db.Close(), p.store.Close())
	}
	p.handleCalls()
	p.publish()
	ctx, stop := context.WithCancel(context.Background())
	p.stop = stop
	p.loop.Go(func() { p.tend(ctx) })
	return p, nil
}

func (p *Plane) startRaft(logger hclog.Logger) error {
	id, err := p.store.clusterID()
	if err != nil {
		return err
	}
	p.clusterID.Store(&id)
	c := raft.DefaultConfig()
	c.LocalID, c.Logger = raft.ServerID(p.self.id), logger
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = electionTimeout, electionTimeout, electionTimeout
	c.CommitTimeout = electionTimeout // nothing reads from a follower, so it may lag
	c.SnapshotThreshold, c.TrailingLogs = 4096, 1024
	c.ShutdownOnRemove = false // it may be listed again
	logs, err := raft.NewLogCache(128, p.store)
	if err != nil {
		return err
	}
	p.transport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: newStreams(p), MaxPool: 2, Timeout: 5 * time.Second, Logger: logger,
	})
	if p.raft, err = raft.NewRaft(c, p.fsm, logs, p.store, p.store.snapshots, p.transport); err != nil {
		return errors.Join(err, p.transport.Close())
	}
	return nil
}

// raftLogger makes Raft's log debug detail. It repeats itself many times a
// second while a voter is down; changes of quorum are logged in our own words.
func raftLogger(logger *slog.Logger) hclog.Logger {
	if !logger.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	return hclog.New(&hclog.LoggerOptions{
		Name: "raft", DisableTime: true, Output: slog.NewLogLogger(logger.Handler(), slog.LevelDebug).Writer(),
	})
}

// Close hands on the leadership, if it can, and stops.
func (p *Plane) Close() error {
	p.stop()
	if p.raft.State() == raft.Leader && len(p.servers()) > 1 {
		_ = p.raft.LeadershipTransfer().Error() // an election does the same, later
	}
	stopped := p.raft.Shutdown()
	err := errors.Join(p.transport.Close(), stopped.Error())
	p.loop.Wait()
	return errors.Join(err, p.fsm.db.Close(), p.store.Close())
}

func (p *Plane) servers() (servers []server) {
	for _, s := range p.raft.GetConfiguration().Configuration().Servers {
		member := serverAt(s.Address)
		member.voter = s.Suffrage == raft.Voter
		servers = append(servers, member)
	}
	return servers
}

func (p *Plane) picture() picture {
	return picture{View: p.Gossip.View(), self: p.Node, clusterID: *p.clusterID.Load(), voters: p.Voters, servers: p.servers()}
}

// Status is the control plane as this node sees it.
type Status struct {
	Quorum api.Quorum
	// Detail says why Quorum is not ok.
	Detail string
	// Leader is set when Quorum is ok.
	Leader string
	// Problem is a fault that leaves the control plane working for now.
	Problem string
}

// Status never waits on another node.
func (p *Plane) Status() Status {
	pic := p.picture()
	var s Status
	if err := p.fsm.broken(); err != nil {
		s.Problem = "Raft has stopped on this node until it is restarted: " + err.Error()
	} else if dissenters := pic.dissenters(); len(dissenters) > 0 && len(p.Voters) > 0 {
		s.Problem = "cluster.voters differs on " + list(dissenters) + ", so the voters will not change until they agree"
	}
	if s.Quorum, s.Detail = pic.refusal(); s.Quorum != api.QuorumOK {
		return s
	}
	if s.Leader = p.leader(pic); s.Leader == "" {
		s.Quorum, s.Detail = api.QuorumLost, pic.whyLeaderless()
	}
	return s
}

// leader goes by Raft on a voter, which hears of an election first.
func (p *Plane) leader(pic picture) string {
	votes := slices.ContainsFunc(pic.servers, func(s server) bool { return s.id == p.self.id && s.voter })
	if votes && p.fsm.broken() == nil && (slices.Contains(p.Voters, p.Node) || p.raft.State() == raft.Leader) {
		address, _ := p.raft.LeaderWithID()
		return serverAt(address).name
	}
	if m := pic.claimedLeader(); m != nil {
		return m.Name
	}
	return ""
}

// Progress is where this node's Raft stands.
type Progress struct {
	Term, LastIndex uint64
	Leads           bool
}

// Progress never waits on another node.
func (p *Plane) Progress() Progress {
	return Progress{p.raft.CurrentTerm(), p.raft.LastIndex(), p.raft.State() == raft.Leader}
}
