package tui

import "github.com/muster/muster/console/internal/text"

// estate lists each object's drift beside the last report.
type estate struct{}

func (estate) intro(c canvas) []text.Line { return c.EstateSummary(c.width) }

func (estate) table(c canvas) text.Table { return c.EstateTable() }

func (estate) preview(c canvas, key string) []text.Line {
	if lines := c.ObjectDetail(key, c.width); len(lines) > 0 {
		return lines
	}
	return gone(c, "This object")
}

func (e estate) open(key string) screen { return openWithIntro(e, key) }
