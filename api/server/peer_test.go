package server

import (
	"net"
	"os"
	"slices"
	"syscall"
	"testing"
)

func TestASocketGivesItsPeersUserAndGroups(t *testing.T) {
	fds := must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
	near, far := os.NewFile(uintptr(fds[0]), "near"), os.NewFile(uintptr(fds[1]), "far")
	defer near.Close()
	defer far.Close()
	conn := must(net.FileConn(near))
	defer conn.Close()
	uid, gids, err := socketIDs(conn.(*net.UnixConn))
	equal(t, "error", err, nil)
	equal(t, "user", int(uid), os.Geteuid())
	want := []uint32{uint32(os.Getegid())}
	for _, gid := range must(os.Getgroups()) {
		want = append(want, uint32(gid))
	}
	equal(t, "groups", slices.Compact(slices.Sorted(slices.Values(gids))), slices.Compact(slices.Sorted(slices.Values(want))))
}
