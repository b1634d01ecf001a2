package demo

import (
	"bytes"
	"errors"
	"fmt"
	"os"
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
for try in 1 2 3 4 5; do rm -rf "$1" 2>/dev/null && exit; sleep 1; done
rm -rf "$1"
`

// enrolScript tells the sweeper its own id, and then becomes the program. It
// holds the sweeper's input open until then, so no sweep can miss it.
const enrolScript = `echo "$$ $0" >&3; exec "$@" 3>&-`

const shell = "/bin/sh"

// sweeper is a shell that clears up after the demo, even one that is killed:
// the end of the demo is the end of the shell's input.
type sweeper struct {
	cmd    *exec.Cmd
	input  *os.File
	faults bytes.Buffer
}

func startSweeper(dir string) (*sweeper, error) {
	told, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer told.Close()
	s := &sweeper{cmd: exec.Command(shell, "-c", sweepScript, "sweeper", dir), input: input}
	s.cmd.Stdin, s.cmd.Stderr, s.cmd.SysProcAttr = told, &s.faults, &syscall.SysProcAttr{Setpgid: true}
	if err := s.cmd.Start(); err != nil {
		return nil, errors.Join(err, input.Close())
	}
	return s, nil
}

// start starts a process, which is sent a signal if the demo ends before it is released.
func (s *sweeper) start(cmd *exec.Cmd, signal string) error {
	cmd.Path, cmd.Args = shell, append([]string{shell, "-c", enrolScript, signal}, cmd.Args...)
	cmd.ExtraFiles = []*os.File{s.input}
	return cmd.Start()
}

// release is for a process that has ended, since its id may be used again.
func (s *sweeper) release(cmd *exec.Cmd) {
	_, _ = fmt.Fprintln(s.input, cmd.Process.Pid) // finish reports a sweeper that has gone
}

func (s *sweeper) finish() error {
	_ = s.input.Close() // Wait says how it went
	if err := s.cmd.Wait(); err != nil {
		return fmt.Errorf("removing the demo's folder: %w: %s", err, bytes.TrimSpace(s.faults.Bytes()))
	}
	return nil
}
