package control

import (
	"encoding/json"
	"errors"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/muster/muster/agent/internal/datadir"
	"github.com/muster/muster/agent/internal/state"
)

// header is a snapshot's first line, and the start of each log entry.
type header struct {
	Format int `json:"format"`
	// ClusterID is set in a backup, and Refusal in the answer that comes instead of one.
	ClusterID string `json:"clusterId,omitempty"`
	Refusal   string `json:"refusal,omitempty"`
}

type command struct {
	header
	Txn state.Txn `json:"txn"`
}

func readHeader(what string, stream *json.Decoder) (h header, err error) {
	if err := stream.Decode(&h); err != nil {
		return h, datadir.Damaged(what, err)
	}
	if h.Refusal != "" {
		return h, errors.New(h.Refusal)
	}
	return h, datadir.CheckFormat(what, h.Format)
}

// fsm applies Raft's log to the replica.
type fsm struct {
	db *state.DB
	// fault is set once an entry could not be stored or applied. From then on the
	// replica differs from its peers', so it takes no more and is never snapshotted.
	fault atomic.Pointer[error]
}

func (f *fsm) broken() error {
	if err := f.fault.Load(); err != nil {
		return *err
	}
	return nil
}

func (f *fsm) fail(err error) { f.fault.CompareAndSwap(nil, &err) }

func (f *fsm) Apply(entry *raft.Log) any {
	if err := f.broken(); err != nil {
		return err
	}
	var c command
	err := json.Unmarshal(entry.Data, &c)
	if formatErr := datadir.CheckFormat("an entry of the Raft log", c.Format); formatErr != nil {
		err = formatErr
	}
	if err == nil {
		err = f.db.Apply(c.Txn)
	}
	if err != nil && !errors.Is(err, state.ErrConflict) {
		f.fail(err)
	}
	return err
}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	if err := f.broken(); err != nil {
		return nil, err
	}
	s, err := f.db.Snapshot()
	return snapshot{s}, err
}

func (f *fsm) Restore(r io.ReadCloser) error {
	defer r.Close()
	stream := json.NewDecoder(r)
	_, err := readHeader("a Raft snapshot", stream)
	if err == nil {
		err = f.db.Restore(stream)
	}
	if err != nil {
		f.fail(err)
	}
	return err
}

type snapshot struct{ *state.Snapshot }

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if err := errors.Join(json.NewEncoder(sink).Encode(header{Format: datadir.Format}), s.Dump(sink)); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}
