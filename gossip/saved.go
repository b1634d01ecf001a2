package gossip

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"time"
)

// saved is the roster as it is kept between runs. Snapshots and blobs are in
// their wire form.
type saved struct {
	Boot       uint64               `json:"boot"`
	HeardPeer  bool                 `json:"heardPeer"`
	Peers      []savedPeer          `json:"peers"`
	Blobs      [][]byte             `json:"blobs"`
	Tombstones map[string]tombstone `json:"tombstones"`
}

type savedPeer struct {
	Name     string         `json:"name"`
	Addr     netip.AddrPort `json:"addr"`
	Version  version        `json:"version"`
	TakenAt  time.Time      `json:"takenAt"`
	Snapshot []byte         `json:"snapshot"`
}

// save shares only what never changes, so it can be encoded without the lock.
func (e *engine) save() saved {
	s := saved{Boot: e.own.boot, HeardPeer: e.heardPeer, Tombstones: maps.Clone(e.tombstones)}
	kept := map[blobHash]bool{}
	for _, p := range e.peers {
		snap := p.shown
		if snap == nil {
			snap = p.newest
		}
		if snap == nil {
			continue
		}
		s.Peers = append(s.Peers, savedPeer{p.name, p.addr, snap.version, snap.takenAt, snap.data})
		for _, hash := range snap.hashes() {
			if b := e.blobs[hash]; b != nil && !kept[hash] {
				kept[hash], s.Blobs = true, append(s.Blobs, b.data)
			}
		}
	}
	e.saveBy = time.Time{}
	return s
}

// restore starts a new boot from a saved roster. How long we were down is not
// known for sure, so every peer's rows are stale until their age is heard.
func (e *engine) restore(data []byte, now time.Time) error {
	var s saved
	if err := json.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("%w: %w", ErrDamagedRoster, err)
	}
	e.own.boot, e.heardPeer = s.Boot+1, s.HeardPeer
	maps.Copy(e.tombstones, s.Tombstones)
	for _, b := range s.Blobs {
		e.hold(hashOf(b), b)
	}
	for _, sp := range s.Peers {
		b, err := decodeBody(sp.Snapshot)
		if err != nil {
			return fmt.Errorf("%w: node %q: %w", ErrDamagedRoster, sp.Name, err)
		}
		if sp.Name == e.self.Name {
			continue
		}
		if p := e.peer(sp.Name); p != nil {
			takenAt := now.Add(-max(now.Sub(sp.TakenAt), 0))
			p.addr, p.newest = sp.Addr, &snapshot{version: sp.Version, data: sp.Snapshot, takenAt: takenAt, body: b}
			e.show(p, now)
		}
	}
	return nil
}
