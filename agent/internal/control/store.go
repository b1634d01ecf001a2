package control

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/muster/muster/agent/internal/datadir"
)

// Our keys in Raft's stable store. The server's id lives with its log and its
// votes, so a node that has lost those cannot go on under the same id.
var (
	keyFormat    = []byte("muster-format")
	keyServerID  = []byte("muster-server-id")
	keyClusterID = []byte("muster-cluster-id")
)

const logFile = "raft.db"

// store is what Raft keeps on disk.
type store struct {
	*raftboltdb.BoltStore
	snapshots *raft.FileSnapshotStore
	serverID  string
}

// CheckStored refuses a folder that this build cannot read. It changes nothing.
func CheckStored(dir string) error {
	snapshots, err := filepath.Glob(filepath.Join(dir, "snapshots", "*[0-9]", "state.bin"))
	for _, path := range snapshots {
		err = errors.Join(err, checkSnapshot(path))
	}
	return errors.Join(err, checkLog(filepath.Join(dir, logFile)))
}

func checkSnapshot(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return readHeader(path, json.NewDecoder(f))
}

func checkLog(path string) error {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0) {
		return nil
	}
	bolt, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{ReadOnly: true, Timeout: time.Second}})
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: run the agent as the user who owns its dataDir", err)
	} else if err != nil {
		return datadir.Damaged(path, err)
	}
	defer bolt.Close()
	stored, err := bolt.Get(keyFormat)
	if err != nil {
		return datadir.Damaged(path, err)
	}
	format, _ := strconv.Atoi(string(stored))
	return datadir.CheckFormat(path, format)
}

func openStore(dir string, logger hclog.Logger) (*store, error) {
	path := filepath.Join(dir, logFile)
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		if err := createLog(path); err != nil {
			return nil, err
		}
	}
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, 2, logger)
	if err != nil {
		return nil, err
	}
	bolt, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{Timeout: time.Second, NoFreelistSync: true}})
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	id, err := bolt.Get(keyServerID)
	if err != nil {
		return nil, errors.Join(datadir.Damaged(path, err), bolt.Close())
	}
	return &store{bolt, snapshots, string(id)}, nil
}

// createLog makes the file under another name, so that a crash cannot leave one
// without its format and id.
func createLog(path string) error {
	next := path + ".next"
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(next)); err != nil {
		return err
	}
	bolt, err := raftboltdb.NewBoltStore(next)
	if err != nil {
		return fmt.Errorf("creating %s: %w", path, err)
	}
	if err := errors.Join(
		bolt.Set(keyFormat, []byte(strconv.Itoa(datadir.Format))), bolt.Set(keyServerID, []byte(newID())), bolt.Close(),
	); err != nil {
		return err
	}
	return os.Rename(next, path)
}

func (s *store) clusterID() (string, error) {
	id, err := s.Get(keyClusterID)
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return "", nil
	}
	return string(id), err
}

func newID() string { return rand.Text()[:16] }
