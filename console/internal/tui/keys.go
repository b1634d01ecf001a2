package tui

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
)

func bind(label, does string, keys ...string) key.Binding {
	return key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, does))
}

var (
	keyDown     = bind("j ↓", "down", "j", "down")
	keyUp       = bind("k ↑", "up", "k", "up")
	keyPageDown = bind("pgdn", "page down", "pgdown", "ctrl+f", " ")
	keyPageUp   = bind("pgup", "page up", "pgup", "ctrl+b")
	keyTop      = bind("g", "top", "g", "home")
	keyBottom   = bind("G", "bottom", "G", "end")
	keyOpen     = bind("enter", "open", "enter")
	keyBack     = bind("esc", "back", "esc")
	keyNextTab  = bind("tab", "next screen", "tab")
	keyFilter   = bind("/", "filter", "/")
	keyProblems = bind("!", "problems", "!")
	keyHelp     = bind("?", "help", "?")
	keyQuit     = bind("q", "quit", "q", "ctrl+c")
	keyKeep     = bind("enter", "keep", "enter")
	keyClear    = bind("esc", "clear", "esc")
)

// moved returns where a key takes a position in [0, last].
func moved(msg tea.KeyMsg, at, last, page int) int {
	switch {
	case key.Matches(msg, keyDown):
		at++
	case key.Matches(msg, keyUp):
		at--
	case key.Matches(msg, keyPageDown):
		at += page
	case key.Matches(msg, keyPageUp):
		at -= page
	case key.Matches(msg, keyTop):
		at = 0
	case key.Matches(msg, keyBottom):
		at = last
	}
	return max(0, min(at, last))
}

// keystrokes undoes what a slow link does to quick typing: letters arrive as
// one message, and a key that follows esc arrives as that key with alt.
func keystrokes(msg tea.KeyMsg) []tea.KeyMsg {
	var keys []tea.KeyMsg
	if msg.Alt {
		keys, msg.Alt = append(keys, tea.KeyMsg{Type: tea.KeyEsc}), false
	}
	if msg.Type != tea.KeyRunes || msg.Paste {
		return append(keys, msg)
	}
	for _, r := range msg.Runes {
		keys = append(keys, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
	}
	return keys
}
