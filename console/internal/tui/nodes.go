package tui

import "github.com/muster/muster/console/internal/text"

// nodes lists the roster under the state of the control plane.
type nodes struct{}

func (nodes) intro(c canvas) []text.Line { return c.Quorum().Wrap(c.width) }

func (nodes) table(c canvas) text.Table { return c.NodeTable() }

func (nodes) preview(c canvas, id string) []text.Line {
	node, ok := c.Node(id)
	if !ok {
		return gone(c, id)
	}
	return c.NodeDetail(node, c.width)
}

func (n nodes) open(id string) screen { return openWithIntro(n, id) }
