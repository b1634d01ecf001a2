package terminal

import (
	"strings"

	"github.com/hinshun/vt10x"
)

// Screen is what a terminal showed at one moment, which may be in the middle
// of a frame.
type Screen struct {
	// Lines has no trailing spaces.
	Lines []string
	// Green is the text of every green cell.
	Green string
	// Restored is set when the normal screen is showing, with its cursor.
	Restored bool
}

// Screen returns what the terminal shows now.
func (term *Terminal) Screen() Screen {
	term.mu.Lock()
	defer term.mu.Unlock()
	vt := term.emulator
	screen := Screen{Restored: vt.Mode()&vt10x.ModeAltScreen == 0 && vt.CursorVisible()}
	width, height := vt.Size()
	for y := range height {
		line := make([]rune, width)
		for x := range line {
			cell := vt.Cell(x, y)
			if line[x] = cell.Char; isGreen(cell.FG) || isGreen(cell.BG) {
				screen.Green += string(cell.Char)
			}
		}
		screen.Lines = append(screen.Lines, strings.TrimRight(string(line), " "))
	}
	return screen
}

func isGreen(c vt10x.Color) bool { return c == vt10x.Green || c == vt10x.LightGreen }

func (s Screen) String() string { return strings.Join(s.Lines, "\n") }

// Has reports whether all of texts are on the screen. Any run of spaces and
// line breaks matches any other, so columns and wrapping do not matter.
func (s Screen) Has(texts ...string) bool {
	shown := squeeze(s.String())
	for _, text := range texts {
		if !strings.Contains(shown, squeeze(text)) {
			return false
		}
	}
	return true
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), " ") }
