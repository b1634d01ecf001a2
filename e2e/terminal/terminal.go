// Package terminal runs a program in a real pseudo-terminal for a test, and
// keeps the screen that a user would see. Like a serial console, it never
// answers a query. Every character takes one cell, wide ones too.
package terminal

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
)

// Keys that have no letter.
const (
	Enter    = "\r"
	Esc      = "\x1b"
	CtrlC    = "\x03"
	Down     = "\x1b[B"
	PageDown = "\x1b[6~"
)

// Terminal is a running program and its screen.
type Terminal struct {
	// Patience is how long a wait lasts before it fails the test.
	Patience time.Duration

	t       testing.TB
	cmd     *exec.Cmd
	pty     *os.File
	changed chan struct{}
	// ended is closed when the program has exited and its output is all read.
	ended chan struct{}

	mu       sync.Mutex
	emulator vt10x.Terminal
	output   []byte
	emulated int
}

// Start runs cmd in a terminal of this size, and kills it when the test ends.
// Unless cmd.Env is set, the whole environment is TERM=xterm-256color.
func Start(t testing.TB, cmd *exec.Cmd, width, height uint16) *Terminal {
	t.Helper()
	if cmd.Env == nil {
		cmd.Env = []string{"TERM=xterm-256color"}
	}
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: width, Rows: height})
	if err != nil {
		t.Fatalf("starting %s in a terminal: %v", cmd, err)
	}
	term := &Terminal{
		Patience: 30 * time.Second,
		t:        t, cmd: cmd, pty: master,
		changed:  make(chan struct{}, 1),
		ended:    make(chan struct{}),
		emulator: vt10x.New(vt10x.WithSize(int(width), int(height))),
	}
	go term.read()
	t.Cleanup(term.stop)
	return term
}

func (term *Terminal) read() {
	defer close(term.ended)
	// Reading fails once the last process has let go of the terminal.
	_, _ = io.Copy(display{term}, term.pty)
	_ = term.cmd.Wait()
}

type display struct{ *Terminal }

func (d display) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.output = append(d.output, p...)
	n, err := d.emulator.Write(wholeRunes(d.output[d.emulated:]))
	d.emulated += n
	select {
	case d.changed <- struct{}{}:
	default:
	}
	return len(p), err
}

// wholeRunes holds back a character that a read may have split.
func wholeRunes(p []byte) []byte {
	return bytes.TrimRightFunc(p, func(r rune) bool { return r == '\uFFFD' })
}

func (term *Terminal) stop() {
	_ = term.cmd.Process.Kill()
	select {
	case <-term.ended:
	case <-time.After(term.Patience):
		term.t.Errorf("a process that %s started still holds its terminal", term.cmd)
	}
	_ = term.pty.Close()
}

// Type sends keys. Wait for the effect of Esc before typing more, or the
// program may read the two as one key.
func (term *Terminal) Type(keys string) {
	term.t.Helper()
	if _, err := term.pty.WriteString(keys); err != nil {
		term.t.Fatalf("typing %q: %v", keys, err)
	}
}

// Resize changes the size of the window.
func (term *Terminal) Resize(width, height uint16) {
	term.t.Helper()
	term.mu.Lock()
	defer term.mu.Unlock()
	term.emulator.Resize(int(width), int(height))
	if err := pty.Setsize(term.pty, &pty.Winsize{Cols: width, Rows: height}); err != nil {
		term.t.Fatalf("resizing: %v", err)
	}
}

// Output returns every byte that the program has written.
func (term *Terminal) Output() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.output)
}

// Await returns the first screen that it sees ok accept. What says what was
// wanted, for the failure's message.
func (term *Terminal) Await(what string, ok func(Screen) bool) Screen {
	term.t.Helper()
	timeout := time.After(term.Patience)
	for ended := false; ; {
		screen := term.Screen()
		if ok(screen) {
			return screen
		}
		if ended {
			term.t.Fatalf("the program ended before showing %s:\n%s", what, screen)
		}
		select {
		case <-term.changed:
		case <-term.ended:
			ended = true
		case <-timeout:
			term.t.Fatalf("waited %s for %s:\n%s", term.Patience, what, screen)
		}
	}
}

// AwaitText waits for a screen that has all of texts.
func (term *Terminal) AwaitText(texts ...string) Screen {
	term.t.Helper()
	return term.Await(strings.Join(texts, ", "), func(s Screen) bool { return s.Has(texts...) })
}

// Wait waits for the program to end and returns its exit code.
func (term *Terminal) Wait() int {
	term.t.Helper()
	select {
	case <-term.ended:
	case <-time.After(term.Patience):
		term.t.Fatalf("still running after %s:\n%s", term.Patience, term.Screen())
	}
	return term.cmd.ProcessState.ExitCode()
}
