package server

import "golang.org/x/sys/unix"

func peerIDs(fd int) (uid uint32, gids []uint32, err error) {
	cred, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, nil, err
	}
	return cred.Uid, cred.Groups[:cred.Ngroups], nil
}
