package control

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"github.com/muster/muster/agent/internal/peer"
	"github.com/muster/muster/agent/internal/state"
	"github.com/muster/muster/api"
	"github.com/muster/muster/gossip"
)

const (
	tendEvery = 500 * time.Millisecond
	// A server within caughtUp entries of the leader's log may vote.
	caughtUp = 64
)

const routeLastIndex peer.Route[struct{}, uint64] = "raft/last-index"

// tend forms or joins the cluster, takes up the leadership, and moves the
// members toward the list.
func (p *Plane) tend(ctx context.Context) {
	tick := time.NewTicker(tendEvery)
	defer tick.Stop()
	var was Status
	for {
		changed := p.Gossip.Changed()
		if err := p.tendOnce(ctx); err != nil && ctx.Err() == nil {
			p.Logger.Warn("tending the control plane", "error", err)
		}
		if is := p.Status(); is != was {
			p.logStatus(is)
			was = is
		}
		select {
		case <-tick.C:
		case <-changed:
		case <-p.raft.LeaderCh():
		case <-ctx.Done():
			return
		}
	}
}

func (p *Plane) logStatus(s Status) {
	if s.Problem != "" {
		p.Logger.Error(s.Problem)
	}
	switch s.Quorum {
	case api.QuorumOK:
		p.Logger.Info("the control plane has quorum", "leader", s.Leader)
	case api.QuorumForming:
		p.Logger.Info(s.Detail)
	default:
		p.Logger.Warn(s.Detail)
	}
}

func (p *Plane) tendOnce(ctx context.Context) error {
	if p.fsm.broken() != nil {
		p.raft.Shutdown()
	}
	err := p.settle(p.picture())
	p.takeUpTerm()
	p.publish()
	if pic := p.picture(); err == nil && p.term.Load() != nil && len(pic.liveClusters()) == 1 {
		return p.moveMembers(ctx, pic)
	}
	return err
}

// settle gives a node that has no cluster the one that it hears of, or forms one.
func (p *Plane) settle(pic picture) error {
	if pic.clusterID != "" {
		return nil
	}
	if ids := pic.liveClusters(); len(ids) == 1 {
		return p.setClusterID(ids[0])
	}
	founders := pic.founders()
	if founders == nil {
		return nil
	}
	var c raft.Configuration
	for _, s := range founders {
		c.Servers = append(c.Servers, raft.Server{ID: raft.ServerID(s.id), Address: s.address()})
	}
	// A crash between this and saving the id leaves Raft already formed.
	if err := p.raft.BootstrapCluster(c).Error(); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	return p.setClusterID(newID())
}

func (p *Plane) setClusterID(id string) error {
	if err := p.store.Set(keyClusterID, []byte(id)); err != nil {
		return err
	}
	p.clusterID.Store(&id)
	return nil
}

func (p *Plane) takeUpTerm() {
	number := p.raft.CurrentTerm()
	if t := p.term.Load(); t != nil && t.number == number && p.raft.State() == raft.Leader {
		return
	}
	p.term.Store(nil)
	if p.raft.State() == raft.Leader && p.raft.Barrier(time.Second).Error() == nil {
		p.term.Store(newTerm(number))
	}
}

func (p *Plane) publish() {
	p.publishing.Lock()
	defer p.publishing.Unlock()
	var (
		leads  uint64
		copied state.Revision
	)
	if t := p.term.Load(); t != nil {
		leads = t.number
		copied, _ = p.fsm.db.Revision(p.Copied) // it fails only once closed
	}
	pic := p.picture()
	p.Gossip.UpdateFacts(func(f *gossip.Facts) {
		f.ClusterID, f.ServerID, f.SeesVoters, f.LeadsTerm = pic.clusterID, p.self.id, pic.seesVoters(), leads
		f.CopyRevision = uint64(copied)
	})
}

func (p *Plane) moveMembers(ctx context.Context, pic picture) error {
	if len(pic.voters) == 0 && len(pic.servers) > 1 {
		// Only a node with a list can act on it.
		return p.raft.LeadershipTransfer().Error()
	}
	step, s := pic.nextMove()
	id := raft.ServerID(s.id)
	switch step {
	case add:
		p.Logger.Info("adding a server, to vote once it has caught up", "server", s.name)
		return p.raft.AddNonvoter(id, s.address(), 0, time.Second).Error()
	case promote:
		if !p.hasCaughtUp(ctx, pic.Member(s.name)) {
			return nil
		}
		p.Logger.Info("adding a voter", "server", s.name)
		return p.raft.AddVoter(id, s.address(), 0, time.Second).Error()
	case remove:
		p.Logger.Info("removing a server", "server", s.name)
		return p.raft.RemoveServer(id, 0, time.Second).Error()
	default:
		return nil
	}
}

func (p *Plane) hasCaughtUp(ctx context.Context, m *gossip.Member) bool {
	ctx, cancel := context.WithTimeout(ctx, tendEvery)
	defer cancel()
	index, err := routeLastIndex.Call(ctx, p.Port, m.Addr, struct{}{})
	return err == nil && index > 0 && index+caughtUp >= p.raft.LastIndex()
}
