// Package tui is the full-screen console.
package tui

import (
	"context"
	"errors"
	"io"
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
}

// Run shows the console on out until the user quits or ctx ends.
func Run(ctx context.Context, out io.Writer, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	program := tea.NewProgram(newModel(ctx, options, time.Now),
		tea.WithContext(ctx), tea.WithOutput(out), tea.WithAltScreen())
	go connect.Follow(ctx, options.Agent,
		func(view client.View) { program.Send(viewMsg{view, time.Now()}) },
		func(err error) { program.Send(lostMsg{err}) })
	if _, err := program.Run(); !errors.Is(err, tea.ErrInterrupted) {
		return err
	}
	return nil
}
