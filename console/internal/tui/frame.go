package tui

import (
	"slices"
	"strings"

	"github.com/muster/muster/console/internal/say"
	"github.com/muster/muster/console/internal/text"
)

// minBody is the room that a notice must leave to the screen.
const minBody = 4

func (m *model) canvas() canvas {
	now := m.now()
	c := canvas{Scene: m.feed.scene(now), palette: m.Palette, filter: m.top().filter, width: m.width, local: now}
	if !c.Live {
		c.palette = c.palette.WithoutGreen()
	}
	return c
}

// layout draws the frame: header, screen, notice and footer.
func (m *model) layout() {
	if m.width == 0 {
		return
	}
	c := m.canvas()
	header := m.header(c)
	room := max(0, m.height-len(header)-1)
	notice := m.notice[:max(0, min(len(m.notice), room-minBody))]
	c.height = room - len(notice)

	body := make([]string, c.height)
	if m.waiting() {
		copy(body, c.palette.PaintAll(text.Clip(m.welcome(c), c.width, c.height), c.width))
	} else {
		copy(body, m.top().layout(c))
	}
	lines := slices.Concat(
		c.palette.PaintAll(header, c.width), body, c.palette.PaintAll(notice, c.width), []string{m.footer(c)})
	m.frame = strings.Join(lines[:min(len(lines), m.height)], "\n")
}

// waiting reports whether the active screen has nothing at all to show. An
// agent that cannot speak for the fleet still knows its roster and estate.
func (m *model) waiting() bool {
	return m.help == nil && !m.feed.hasFleet() && (m.active == 0 || !m.feed.heard())
}

func (m *model) welcome(c canvas) []text.Line {
	trouble := m.trouble(c)
	if len(trouble) == 0 {
		return []text.Line{nil, text.Muted.Say("Connecting to the agent…")}
	}
	return text.Paragraphs(append([]text.Line{nil}, trouble...),
		text.Muted.Say("The console keeps trying. Press q to quit.").Wrap(c.width))
}

// trouble says why the data is not live, and what to do.
func (m *model) trouble(c canvas) []text.Line {
	err := m.feed.trouble(c.local)
	if err == nil {
		return nil
	}
	lines := text.Bad.Say(say.Fault(err)).Wrap(c.width)
	if advice := say.Advice(err); advice != "" {
		lines = append(lines, text.Plain.Say(advice).Wrap(c.width)...)
	}
	return lines
}

// inFull has, for the help screen, whatever the frame may have cut.
func (m *model) inFull(c canvas) (trouble, notice []text.Line) {
	for _, line := range m.notice {
		if line.Width() > c.width || m.height < defaultHeight {
			notice = append(notice, line.Wrap(c.width)...)
		}
	}
	return m.trouble(c), notice
}

func (m *model) header(c canvas) []text.Line {
	if c.Live {
		return liveHeader(c)
	}
	status := text.Join(" ", m.linkState(c), text.Join(" · ", m.retrying(), c.Source()))
	if m.waiting() || m.help != nil {
		return []text.Line{status}
	}
	return append([]text.Line{status}, text.Clip(m.trouble(c), c.width, min(3, m.height/6))...)
}

func liveHeader(c canvas) []text.Line {
	live, estate := text.Good.Say("live"), c.EstateBadge()
	status := text.Join(" · ", c.Source(), c.Standing(), live)
	if status.Width()+2+estate.Width() > c.width {
		// A long cluster or node name is the first thing to be cut.
		status = text.Join(" · ", c.Standing(), live, estate, c.Source())
		estate = nil
	}
	return []text.Line{
		text.Spread(status, estate, c.width),
		text.Spread(say.Tally(c.Items), text.Muted.Say(c.Now.UTC().Format("15:04Z")), c.width),
	}
}

func (m *model) linkState(c canvas) text.Line {
	switch {
	case m.feed.hasFleet():
		return text.Alarm.Sayf(" NOT LIVE: data is %s old ", say.Age(c.Lag))
	case m.feed.trouble(c.local) != nil:
		return text.Alarm.Say(" NO FLEET DATA ")
	default:
		return text.Strong.Say("muster")
	}
}

func (m *model) retrying() text.Line {
	if m.feed.lost == nil {
		return nil
	}
	return text.Plain.Say("reconnecting")
}
