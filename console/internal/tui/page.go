package tui

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/bubbles/viewport"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/muster/muster/console/internal/text"
)

// page is a screen of text that scrolls.
type page struct {
	// write returns the painted lines.
	write func(c canvas) []string
	port  viewport.Model
}

// newPage returns a page that sets its text off from the header with a rule.
func newPage(write func(c canvas) []text.Line) *page {
	return &page{write: func(c canvas) []string {
		rule := text.Muted.Say(strings.Repeat("─", c.width))
		return c.palette.PaintAll(append([]text.Line{rule}, write(c)...), c.width)
	}}
}

func (p *page) filters() bool { return false }

func (p *page) layout(c canvas) []string {
	p.port.Width, p.port.Height = c.width, max(1, c.height)
	p.port.SetContent(strings.Join(p.write(c), "\n"))
	p.port.SetYOffset(p.port.YOffset)
	return strings.Split(p.port.View(), "\n")
}

func (p *page) press(msg tea.KeyMsg) screen {
	p.port.SetYOffset(moved(msg, p.port.YOffset, p.port.TotalLineCount(), p.port.Height))
	return nil
}

func (p *page) position() string {
	switch below := p.port.TotalLineCount() - p.port.YOffset - p.port.Height; {
	case below > 0:
		return fmt.Sprintf("↓ %d more", below)
	case p.port.YOffset > 0:
		return "end"
	default:
		return ""
	}
}

func gone(c canvas, what string) []text.Line {
	return text.Plain.Sayf("%s is no longer listed. Press esc to go back.", what).Wrap(c.width)
}
