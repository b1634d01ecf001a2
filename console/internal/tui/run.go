// Package tui is the full-screen console.
package tui

import (
	"context"
	"io"
	"os/signal"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/muster/muster/api"
	"github.com/muster/muster/api/client"
	"github.com/muster/muster/console/internal/connect"
	"github.com/muster/muster/console/internal/noquery"
	"github.com/muster/muster/console/internal/text"
)

func init() { noquery.Restore() }

// Agent is what the console asks of an agent.
type Agent interface {
	connect.Watcher
	Reconciler(ctx context.Context, name string) (api.FleetEntry, error)
}

// Options sets up a console.
type Options struct {
	Agent   Agent
	Palette text.Palette
	// NoticeFile, if set, names a file whose first lines are on every screen.
	NoticeFile string
	// ReadOnly offers no action, and writes no file.
	ReadOnly bool
}

// Run shows the console on out until the user quits, a signal comes or ctx ends.
func Run(ctx context.Context, out io.Writer, options Options) error {
	// Bubble Tea's own handler misses SIGHUP, and hangs on a signal that comes
	// while the user is quitting.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	program := tea.NewProgram(newModel(ctx, options, time.Now),
		tea.WithOutput(out), tea.WithAltScreen(), tea.WithoutSignalHandler())
	context.AfterFunc(ctx, program.Quit)
	go connect.Follow(ctx, options.Agent,
		func(view client.View) { program.Send(viewMsg{view, time.Now()}) },
		func(err error) { program.Send(lostMsg{err}) })
	_, err := program.Run()
	return err
}
