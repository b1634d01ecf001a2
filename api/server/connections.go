package server

import (
	"net"
	"net/http"
	"sync"
)

// maxConnections is counted for TCP and Unix sockets apart, so that a crowd on
// the network cannot shut out someone on the node itself.
const maxConnections = 2048

// connections bounds the open connections, and knows which have sent nothing.
type connections struct {
	mu     sync.Mutex
	open   map[string]int
	unused map[net.Conn]struct{}
	closed bool
}

func newConnections() *connections {
	return &connections{open: map[string]int{}, unused: map[net.Conn]struct{}{}}
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	network := conn.LocalAddr().Network()
	delete(c.unused, conn)
	switch state {
	case http.StateNew:
		c.unused[conn] = struct{}{}
		if c.open[network]++; c.closed || c.open[network] > maxConnections {
			conn.Close()
		}
	case http.StateClosed, http.StateHijacked:
		c.open[network]--
	case http.StateActive, http.StateIdle:
	}
}

// closeUnused drops the spare connections that clients open ahead of need.
// http.Server.Shutdown would wait five seconds for them.
func (c *connections) closeUnused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for conn := range c.unused {
		conn.Close()
	}
}
