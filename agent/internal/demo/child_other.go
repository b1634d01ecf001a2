//go:build !linux

package demo

import "syscall"

// childAttributes keeps the terminal's signals from an agent.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
