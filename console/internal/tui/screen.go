package tui

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/muster/muster/console/internal/say"
	"github.com/muster/muster/console/internal/text"
)

// canvas is what a screen draws from, and the room that it has.
type canvas struct {
	say.Scene
	palette       text.Palette
	filter        text.Filter
	width, height int
	// local is this machine's clock, for measuring waits.
	local time.Time
}

// screen is what lies between the header and the footer.
type screen interface {
	// layout fits the screen to the canvas and returns its painted lines.
	layout(c canvas) []string
	// press takes a key, and returns a screen to open over this one or nil.
	press(msg tea.KeyMsg) screen
	// position says where in a long screen the user is.
	position() string
	// filters reports whether the screen heeds the canvas's filter.
	filters() bool
}

// fetcher is a screen that needs more than the watch stream brings.
type fetcher interface {
	// fetch is called after every message, and returns nil until a call is due.
	fetch(ctx context.Context, agent Agent, c canvas) tea.Cmd
}

// replyMsg carries the result of a fetch back into the update loop.
type replyMsg func()

// layer is an open screen and the filter that the user has put on it.
type layer struct {
	screen
	filter text.Filter
}

// tab is a numbered screen, with whatever was opened from it.
type tab struct {
	name   string
	layers []*layer
}

func newTab(name string, root screen) *tab {
	return &tab{name: name, layers: []*layer{{screen: root}}}
}
