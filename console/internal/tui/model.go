package tui

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/muster/muster/console/internal/text"
)

const (
	// A terminal that reports no size is taken to be the classic one.
	defaultWidth, defaultHeight = 80, 24
	maxFilter                   = 200
)

type tickMsg struct{}

type model struct {
	Options
	ctx context.Context
	now func() time.Time

	feed   feed
	notice []text.Line

	tabs   []*tab
	active int
	// help is open over the active tab when it is not nil.
	help  *layer
	input textinput.Model

	width, height int
	frame         string
}

func newModel(ctx context.Context, options Options, now func() time.Time) *model {
	input := textinput.New()
	input.Prompt = "/"
	input.CharLimit = maxFilter
	input.KeyMap.Paste.SetEnabled(false)
	input.Cursor.SetMode(cursor.CursorStatic)
	input.Cursor.Style = options.Palette.Style(text.Plain)
	return &model{Options: options, ctx: ctx, now: now, input: input, tabs: []*tab{
		newTab("fleet", &list{subject: fleet{}}),
		newTab("nodes", &list{subject: nodes{}}),
		newTab("estate", &list{subject: estate{}}),
	}}
}

func tick() tea.Cmd {
	return tea.Tick(time.Second, func(time.Time) tea.Msg { return tickMsg{} })
}

func (m *model) Init() tea.Cmd { return tea.Batch(tick(), loadNotice(m.NoticeFile, 0)) }

func (m *model) View() string { return m.frame }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := m.route(msg)
	m.layout()
	if f, ok := m.top().screen.(fetcher); ok {
		cmd = tea.Batch(cmd, f.fetch(m.ctx, m.Agent, m.canvas()))
	}
	return m, cmd
}

func (m *model) route(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if m.width, m.height = msg.Width, msg.Height; m.width <= 0 || m.height <= 0 {
			m.width, m.height = defaultWidth, defaultHeight
		}
	case tea.KeyMsg:
		return m.pressAll(keystrokes(msg))
	case viewMsg:
		m.feed.receive(msg)
	case lostMsg:
		m.feed.lost = msg.err
	case replyMsg:
		msg()
	case noticeMsg:
		m.notice = msg
		return loadNotice(m.NoticeFile, noticeEvery)
	case tickMsg:
		return tick()
	}
	return nil
}

func (m *model) top() *layer {
	if m.help != nil {
		return m.help
	}
	layers := m.tabs[m.active].layers
	return layers[len(layers)-1]
}

func (m *model) pressAll(keys []tea.KeyMsg) tea.Cmd {
	for i, msg := range keys {
		if i > 0 {
			m.layout()
		}
		switch typing := m.input.Focused(); {
		case msg.Type == tea.KeyCtrlC || (!typing && key.Matches(msg, keyQuit)):
			return tea.Quit
		case typing:
			m.typeFilter(msg)
		default:
			m.press(msg)
		}
	}
	return nil
}

func (m *model) press(msg tea.KeyMsg) {
	top := m.top()
	number, err := strconv.Atoi(msg.String())
	switch {
	case err == nil && number >= 1 && number <= len(m.tabs):
		m.show(number - 1)
	case key.Matches(msg, keyNextTab):
		m.show((m.active + 1) % len(m.tabs))
	case key.Matches(msg, keyHelp) && m.help == nil:
		m.help = &layer{screen: newHelp(len(m.tabs), m.inFull)}
	case key.Matches(msg, keyHelp, keyBack):
		m.back()
	case key.Matches(msg, keyFilter) && top.filters():
		m.input.SetValue(top.filter.Words)
		m.input.CursorEnd()
		m.input.Focus()
	case key.Matches(msg, keyProblems) && top.filters():
		top.filter.ProblemsOnly = !top.filter.ProblemsOnly
	default:
		if opened := top.press(msg); opened != nil {
			m.tabs[m.active].layers = append(m.tabs[m.active].layers, &layer{screen: opened})
		}
	}
}

// show goes to a tab's own screen, where the selection is as it was left.
func (m *model) show(tab int) {
	m.active, m.help = tab, nil
	m.tabs[tab].layers = m.tabs[tab].layers[:1]
}

// back undoes one thing: the help, the filter, problems only, or a detail.
func (m *model) back() {
	top, tab := m.top(), m.tabs[m.active]
	switch {
	case m.help != nil:
		m.help = nil
	case top.filter.Words != "":
		top.filter.Words = ""
	case top.filter.ProblemsOnly:
		top.filter.ProblemsOnly = false
	case len(tab.layers) > 1:
		tab.layers = tab.layers[:len(tab.layers)-1]
	}
}

func (m *model) typeFilter(msg tea.KeyMsg) {
	switch {
	case key.Matches(msg, keyKeep):
		m.input.Blur()
	case key.Matches(msg, keyClear):
		m.input.Blur()
		m.input.Reset()
	case msg.Type == tea.KeyUp || msg.Type == tea.KeyDown:
		m.top().press(msg)
	default:
		msg.Runes = slices.DeleteFunc(msg.Runes, text.Harmful)
		// With a still cursor and no clipboard, the input has no commands.
		m.input, _ = m.input.Update(msg)
	}
	m.top().filter.Words = m.input.Value()
}
