package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/help"
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/lipgloss"

	"github.com/muster/muster/console/internal/text"
)

var glossary = []struct {
	tone          text.Tone
	word, meaning string
}{
	{text.Bad, "failed", "A pass failed, or could not start."},
	{text.Warn, "degraded", "Drift is left after a pass, or a report is overdue."},
	{text.Unsure, "unknown", "No fresh row, or no leader: the work may not be happening."},
	{text.Busy, "restoring", "A repair is under way."},
	{text.Busy, "never ran", "No pass has ended yet."},
	{text.Good, "converged", "The last pass found nothing to change."},
	{text.Muted, "disabled", "Switched off, or not on this install profile. Not a fault."},
	{text.Warn, "stale", "A node has stopped reporting, and its row counts for nothing."},
	{text.Muted, "standby", "The node could run the work, and another one does."},
	{text.Muted, "each", "Every node runs the work, and the worst one sets its health."},
}

// newHelp lists the keys and the words, and what the frame had no room for.
func newHelp(tabs int, inFull func(canvas) (trouble, notice []text.Line)) *page {
	return &page{write: func(c canvas) []string {
		trouble, notice := inFull(c)
		above := slices.Concat(trouble, []text.Line{nil})
		below := append([]text.Line{nil}, text.Paragraphs(words(c), notice)...)
		return slices.Concat(c.palette.PaintAll(above, c.width), keyColumns(c, tabs), c.palette.PaintAll(below, c.width))
	}}
}

func words(c canvas) []text.Line {
	var lines []text.Line
	for _, g := range glossary {
		lines = append(lines, text.Hang(g.tone.Say(g.word).Pad(11), text.Plain.Say(g.meaning), c.width)...)
	}
	return lines
}

func keyColumns(c canvas, tabs int) []string {
	columns := [][]key.Binding{
		{bind(fmt.Sprintf("1-%d", tabs), "screen", "1"), keyNextTab, keyOpen, keyBack},
		{keyDown, keyUp, keyPageDown, keyPageUp},
		{keyTop, keyBottom},
		{keyFilter, keyProblems, keyHelp, keyQuit},
	}
	h := help.New()
	h.Styles = help.Styles{FullKey: c.palette.Style(text.Strong)}
	view := h.FullHelpView(columns)
	if lipgloss.Width(view) > c.width {
		view = h.FullHelpView([][]key.Binding{slices.Concat(columns...)})
	}
	return strings.Split(view, "\n")
}
