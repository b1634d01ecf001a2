package demo

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// sweepScript keeps a variable for each running process that it is told of.
// Once its input ends, it signals those and removes the folder, which a process
// that is ending may still write to.
const sweepScript = `
trap '' HUP INT TERM
while read -r pid signal; do pids="$pids $pid"; eval "signal_$pid=$signal"; done
for pid in $pids; do
	eval "signal=\$signal_$pid"
	[ -z "$signal" ] || kill -s "$signal" "$pid" 2>/dev/null
done
rm -rf "$1" 2>/dev/null || { sleep 1; rm -rf "$1"; }
`

// sweeper is a shell that clears up after the demo, even one that is killed:
// the end of the demo is the end of the shell's input.
type sweeper struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	faults bytes.Buffer
}

func startSweeper(dir string) (s *sweeper, err error) {
	s = &sweeper{cmd: exec.Command("sh", "-c", sweepScript, "sweeper", dir)}
	s.cmd.Stderr, s.cmd.SysProcAttr = &s.faults, &syscall.SysProcAttr{Setpgid: true}
	if s.input, err = s.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return s, s.cmd.Start()
}

// adopt has a process sent a signal if the demo ends before it is released.
func (s *sweeper) adopt(cmd *exec.Cmd, signal string) {
	_, _ = fmt.Fprintln(s.input, cmd.Process.Pid, signal) // finish reports a sweeper that has gone
}

// release is for a process that has ended, since its id may be used again.
func (s *sweeper) release(cmd *exec.Cmd) { s.adopt(cmd, "") }

func (s *sweeper) finish() error {
	_ = s.input.Close() // Wait says how it went
	if err := s.cmd.Wait(); err != nil {
		return fmt.Errorf("removing the demo's folder: %w: %s", err, bytes.TrimSpace(s.faults.Bytes()))
	}
	return nil
}
