package client

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/api"
)

func TestWatchFollowsAServerUntilTheCallerStops(t *testing.T) {
	a := startAgent(t)
	for addr, token := range map[string]string{a.tcp: "token", a.socket: ""} {
		enough := errors.New("enough")
		ctx, cancel := context.WithCancelCause(t.Context())
		var last View
		err := connect(t, addr, token).Watch(ctx, func(view View) {
			if last = view; view.Report != nil {
				cancel(enough)
			}
		})
		cancel(nil)
		equal(t, "the error", err, enough)
		equal(t, "the view", last, View{
			At: noon, Cluster: roster.Cluster, Items: []api.FleetEntry{entry}, Nodes: roster.Items,
			Estate: api.EstateStatus{State: api.EstateChecked, CheckedAt: noon}, Drift: &drift, Report: &report,
		})
	}
}

func TestWatchEndsWithTheServer(t *testing.T) {
	a := startAgent(t)
	err := connect(t, a.socket, "").Watch(t.Context(), func(View) { equal(t, "Shutdown", a.server.Shutdown(t.Context()), nil) })
	failsWith(t, err, "lost the stream from "+a.socket)
}

func TestViewsMergeChangesAndNeverChange(t *testing.T) {
	var views []View
	err := follow(strings.NewReader(`event: update
data: {"items":[{"name":"c"},{"name":"b"}],"nodes":[{"nodeId":"n1"},{"nodeId":"n2"}]}

: a comment
data: {"items":[{"name":"b","drift":1},{"name":"a"}],"removedItems":["c"],"removedNodes":["n1"],"unavailable":"why"}

data: {"at":"2026-03-01T12:00:00Z"}

data: {"items":[{"na`), func(view View) { views = append(views, view) })
	failsWith(t, err, "unexpected end")
	second := View{Unavailable: "why", Items: []api.FleetEntry{{Name: "a"}, {Name: "b", Drift: 1}}, Nodes: []api.Node{{NodeID: "n2"}}}
	third := second
	third.At = noon
	equal(t, "views", views, []View{
		{Items: []api.FleetEntry{{Name: "b"}, {Name: "c"}}, Nodes: []api.Node{{NodeID: "n1"}, {NodeID: "n2"}}}, second, third,
	})
}

// The agent here is a pipe in memory, as a fake clock cannot wait on a socket.
func TestWatchGivesUpOnSilenceButNotOnASlowEvent(t *testing.T) {
	const head = "HTTP/1.1 200 OK\r\n\r\n"
	for name, pieces := range map[string][]string{"no answer": nil, "a slow event": {head, "data: ", "{", "}", "\n\n"}} {
		synctest.Test(t, func(t *testing.T) {
			const gap = silenceLimit - time.Second
			near, far := net.Pipe()
			go func() {
				must(http.ReadRequest(bufio.NewReader(far)))
				for _, piece := range pieces {
					time.Sleep(gap)
					_, _ = io.WriteString(far, piece)
				}
			}()
			c := connect(t, "http://localhost", "")
			c.endpoints[0].http.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return near, nil }}
			start, events := time.Now(), 0
			failsWith(t, c.Watch(t.Context(), func(View) { events++ }), "has been silent for 6s")
			equal(t, name+": events", events, min(len(pieces), 1))
			equal(t, name+": time", time.Since(start), time.Duration(len(pieces))*gap+silenceLimit)
		})
	}
}
