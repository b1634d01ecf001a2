package tui

import (
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/console/internal/text"
)

func (m *model) footer(c canvas) string {
	if m.input.Focused() {
		return m.prompt(c)
	}
	var tabs text.Line
	for i, tab := range m.tabs {
		tone := text.Muted
		if i == m.active {
			tone = text.Selected
		}
		tabs = text.Cat(tabs, tone.Sayf(" %d %s ", i+1, tab.name))
	}
	filter := filterState(c.filter)
	left := text.Join("  ", tabs, filter, text.Muted.Say(m.top().position()))
	if left.Width() > c.width && len(filter) > 0 {
		left = filter
	}
	// Hints give way from the front, so the one that leads to the rest stays.
	keys := m.footerKeys()
	for len(keys) > 1 && left.Width()+2+hints(keys).Width() > c.width {
		keys = keys[1:]
	}
	return c.palette.Paint(text.Spread(left, hints(keys), c.width))
}

func (m *model) footerKeys() []key.Binding {
	var keys []key.Binding
	top := m.top()
	if _, opens := top.screen.(*list); opens {
		keys = append(keys, keyOpen)
	}
	if top.filters() {
		keys = append(keys, keyFilter, keyProblems)
	}
	switch {
	case top.filter != text.Filter{}:
		keys = append(keys, keyClear)
	case top != m.tabs[m.active].layers[0]:
		keys = append(keys, keyBack)
	}
	return append(keys, keyQuit, keyHelp)
}

func hints(keys []key.Binding) text.Line {
	var line text.Line
	for _, k := range keys {
		line = text.Join("  ", line, text.Cat(text.Strong.Say(k.Help().Key), text.Muted.Say(" "+k.Help().Desc)))
	}
	return line
}

func filterState(filter text.Filter) text.Line {
	var words, problems text.Line
	if filter.Words != "" {
		words = text.Warn.Say("/" + filter.Words)
	}
	if filter.ProblemsOnly {
		problems = text.Warn.Say("problems only")
	}
	return text.Join(" ", words, problems)
}

func (m *model) prompt(c canvas) string {
	keys := hints([]key.Binding{keyKeep, keyClear})
	if c.width < 2*keys.Width() {
		keys = nil
	}
	m.input.Width = max(1, c.width-keys.Width()-len(m.input.Prompt)-1)
	return ansi.Truncate(m.input.View()+c.palette.Paint(keys), c.width, "")
}
