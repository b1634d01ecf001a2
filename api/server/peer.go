package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/user"
	"strconv"
	"sync"

	"github.com/muster/muster/api"
)

// A peer is the user at the other end of a Unix socket, looked up on first use.
type peer func() (caller, error)

type peerKey struct{}

func withPeer(ctx context.Context, conn net.Conn) context.Context {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return ctx
	}
	return context.WithValue(ctx, peerKey{}, peer(sync.OnceValues(func() (caller, error) {
		uid, err := socketUID(socket)
		if err != nil {
			return caller{}, fmt.Errorf("reading the socket's peer credentials: %w", err)
		}
		return socketCaller(uid), nil
	})))
}

func peerOf(r *http.Request) (peer, bool) {
	p, ok := r.Context().Value(peerKey{}).(peer)
	return p, ok
}

func socketUID(socket *net.UnixConn) (uint32, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var uid uint32
	var uidErr error
	err = raw.Control(func(fd uintptr) { uid, uidErr = peerUID(int(fd)) })
	return uid, errors.Join(err, uidErr)
}

// socketCaller names a user by number where the system has no name.
func socketCaller(uid uint32) caller {
	name := strconv.FormatUint(uint64(uid), 10)
	if account, err := user.LookupId(name); err == nil {
		name = account.Username
	}
	who := caller{principal: "unix:" + name, roles: []api.Role{api.RoleViewer, api.RoleReporter}}
	if uid == 0 || int(uid) == os.Geteuid() {
		who.roles = []api.Role{api.RoleAdmin}
	}
	return who
}
