package job

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	// outputGrace is how long a child, such as a tee, is waited for after the
	// command has exited.
	outputGrace = 250 * time.Millisecond
	// maxPipe is the most that a pipe can hold.
	maxPipe = 1 << 20
)

// A relay copies one output stream of a command to where it was meant to go.
type relay struct {
	input, pipe *os.File
	to          io.Writer
	done        chan error
}

func newRelay(to, keep io.Writer) (*relay, error) {
	pipe, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r := &relay{input: input, pipe: pipe, to: to, done: make(chan error, 1)}
	go func() {
		err := r.copy(io.MultiWriter(keep, to))
		// If the reader has gone, the command now finds that out as it would have.
		pipe.Close()
		if errors.Is(err, syscall.EPIPE) {
			err = nil
		}
		r.done <- err
	}()
	return r, nil
}

// finish waits until all that the command itself wrote has been passed on.
func finish(relays ...*relay) error {
	for _, r := range relays {
		r.input.Close()
		_ = r.pipe.SetReadDeadline(time.Now().Add(outputGrace)) // It is closed if the copy has ended.
	}
	var errs []error
	for _, r := range relays {
		errs = append(errs, <-r.done)
	}
	return errors.Join(errs...)
}

func (r *relay) copy(w io.Writer) error {
	_, err := io.Copy(w, r.pipe)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	// The deadline may have passed while a slow reader held up the copy.
	rest := &leftovers{pipe: r.pipe}
	if _, err = io.Copy(w, io.LimitReader(rest, maxPipe)); err == nil && !rest.ended {
		r.handOver()
	}
	return err
}

// handOver leaves a cat behind to read from a background child, which its next
// write would otherwise kill. A destination that is a pipe is let go of, since
// whoever reads it would wait for that child.
func (r *relay) handOver() {
	cat := exec.Command("/bin/cat")
	cat.Stdin, cat.Env, cat.Dir = r.pipe, []string{}, "/"
	if file, ok := r.to.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe == 0 {
			cat.Stdout = file
		}
	}
	if syscall.SetNonblock(int(r.pipe.Fd()), false) == nil && cat.Start() == nil {
		_ = cat.Process.Release()
	}
}

// leftovers reads a non-blocking pipe, past its deadline, until it is empty.
type leftovers struct {
	pipe *os.File
	// ended is set once no process holds the other end.
	ended bool
}

func (l *leftovers) Read(p []byte) (n int, err error) {
	raw, err := l.pipe.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	}
	if err != nil || n <= 0 {
		l.ended = n == 0
		return 0, io.EOF
	}
	return n, nil
}
