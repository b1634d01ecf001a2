// Package connect finds an agent and keeps a watch stream open to it.
package connect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/muster/muster/api"
	"github.com/muster/muster/api/client"
)

const probeTimeout = time.Second

// Agent says how to reach an agent.
type Agent struct {
	// Addr is the agent's address. Without one, Sockets are tried in order.
	Addr    string
	Sockets []string
	Token   string
}

// LocalSockets lists where an agent on this machine listens by default.
func LocalSockets() []string {
	sockets := []string{"/run/muster/agent.sock"}
	if home := homeDir(); home != "" {
		sockets = append(sockets, filepath.Join(home, ".local/state/muster/agent.sock"))
	}
	return append(sockets, "/var/lib/muster/agent.sock")
}

func homeDir() string {
	if home, err := os.UserHomeDir(); err == nil {
		return home
	}
	if me, err := user.Current(); err == nil {
		return me.HomeDir
	}
	return ""
}

// Check refuses an address that could never work. It makes no connection.
func (a Agent) Check() error {
	if a.Addr == "" {
		return nil
	}
	if !strings.HasPrefix(a.Addr, "unix://") && strings.Contains(a.Addr, ",") {
		return fmt.Errorf("address %q is a list; give one address", a.Addr)
	}
	_, err := client.New(client.Options{Addr: a.Addr})
	return err
}

// Open returns a client for the caller to close. It looks for the socket anew
// each time, since a restarted agent may listen on another.
func (a Agent) Open(ctx context.Context) (*client.Client, error) {
	addr := a.Addr
	if addr == "" {
		socket, err := firstListening(ctx, a.Sockets)
		if err != nil {
			return nil, err
		}
		addr = "unix://" + socket
	}
	return client.New(client.Options{Addr: addr, Token: a.Token})
}

func firstListening(ctx context.Context, sockets []string) (string, error) {
	dialer := net.Dialer{Timeout: probeTimeout}
	var denied, last error
	for _, socket := range sockets {
		conn, err := dialer.DialContext(ctx, "unix", socket)
		if err == nil {
			return socket, conn.Close()
		}
		if last = err; denied == nil && errors.Is(err, fs.ErrPermission) {
			denied = err
		}
	}
	if denied != nil {
		return "", fmt.Errorf("cannot open the agent's socket: %w", denied)
	}
	return "", noAgentError{sockets, last}
}

type noAgentError struct {
	sockets []string
	last    error
}

func (e noAgentError) Error() string {
	return "no agent is listening on " + strings.Join(e.sockets, ", ")
}

func (e noAgentError) Unwrap() error { return e.last }

// Watch is client.Watch on a new connection.
func (a Agent) Watch(ctx context.Context, each func(client.View)) error {
	c, err := a.Open(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.Watch(ctx, each)
}

// Reconciler is client.Reconciler on a new connection.
func (a Agent) Reconciler(ctx context.Context, name string) (api.FleetEntry, error) {
	c, err := a.Open(ctx)
	if err != nil {
		return api.FleetEntry{}, err
	}
	defer c.Close()
	return c.Reconciler(ctx, name)
}
