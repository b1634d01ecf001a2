package text

import (
	"cmp"
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

// Tone is what a piece of text means. A Palette decides how that looks.
type Tone uint8

// The tones.
const (
	Plain Tone = iota
	Muted
	Strong
	// Good is the only green. It needs fresh evidence.
	Good
	Busy
	Warn
	Unsure
	Bad
	// Alarm is for the one thing on a screen that must not be missed.
	Alarm
	Accent
	Selected
	selectedWarn
	selectedUnsure
	toneCount
)

// Highlight returns the line as a selection bar, in which trouble keeps its colour.
func (l Line) Highlight() Line {
	kept := map[Tone]Tone{Bad: Alarm, Warn: selectedWarn, Unsure: selectedUnsure}
	bar := make(Line, len(l))
	for i, s := range l {
		bar[i] = span{s.text, cmp.Or(kept[s.tone], Selected)}
	}
	return bar
}

// Palette paints lines. The zero value paints bare text.
type Palette struct {
	styles *[toneCount]lipgloss.Style
	ascii  bool
}

// NewPalette uses only the terminal's own named colours, which its theme has
// already made readable on its background. Without colour, bold, faint and
// reverse video remain.
func NewPalette(colour bool) Palette {
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(termenv.ANSI)
	plain := renderer.NewStyle()
	in := func(c termenv.ANSIColor) lipgloss.Style {
		if !colour {
			return plain
		}
		return plain.Foreground(lipgloss.ANSIColor(c))
	}
	return Palette{styles: &[toneCount]lipgloss.Style{
		Plain:    plain,
		Muted:    plain.Faint(true),
		Strong:   plain.Bold(true),
		Good:     in(termenv.ANSIGreen),
		Busy:     in(termenv.ANSICyan),
		Warn:     in(termenv.ANSIYellow).Bold(true),
		Unsure:   in(termenv.ANSIMagenta).Bold(true),
		Bad:      in(termenv.ANSIRed).Bold(true),
		Alarm:    in(termenv.ANSIRed).Bold(true).Reverse(true),
		Accent:   in(termenv.ANSICyan),
		Selected: plain.Reverse(true),

		selectedWarn:   in(termenv.ANSIYellow).Bold(true).Reverse(true),
		selectedUnsure: in(termenv.ANSIMagenta).Bold(true).Reverse(true),
	}}
}

// WithoutGreen returns a palette for data that is no longer evidence.
func (p Palette) WithoutGreen() Palette {
	if p.styles == nil {
		return p
	}
	styles := *p.styles
	styles[Good] = styles[Muted]
	p.styles = &styles
	return p
}

// InASCII returns a palette for a locale that is not UTF-8.
func (p Palette) InASCII() Palette {
	p.ascii = true
	return p
}

// Spell keeps text that was painted elsewhere to the palette's characters.
func (p Palette) Spell(s string) string {
	if p.ascii && !isPlain(s) {
		return ASCII(s)
	}
	return s
}

// Style returns the look of a tone.
func (p Palette) Style(tone Tone) lipgloss.Style {
	if p.styles == nil {
		return lipgloss.Style{}
	}
	return p.styles[tone]
}

// Paint returns the line as a terminal is to get it.
func (p Palette) Paint(line Line) string {
	var b strings.Builder
	for _, s := range line.merged() {
		if spelt := p.Spell(s.text); p.styles == nil || s.tone == Plain {
			b.WriteString(spelt)
		} else {
			b.WriteString(p.styles[s.tone].Render(spelt))
		}
	}
	return b.String()
}

// PaintAll paints each line, cut to width.
func (p Palette) PaintAll(lines []Line, width int) []string {
	painted := make([]string, len(lines))
	for i, line := range lines {
		painted[i] = p.Paint(line.Fit(width))
	}
	return painted
}

// merged joins neighbours of one tone, since each change of tone costs bytes.
func (l Line) merged() Line {
	var out Line
	for _, s := range l {
		if last := len(out) - 1; last >= 0 && out[last].tone == s.tone {
			out[last].text += s.text
		} else {
			out = append(out, s)
		}
	}
	return out
}
