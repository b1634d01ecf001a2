package demo

import "syscall"

// childAttributes keeps the terminal's signals from an agent, and ends it even
// if the demo is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
