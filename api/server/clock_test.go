package server

import (
	"io"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener in memory. A fake clock cannot wait on real sockets, and
// pipes have no buffer to hide a client that stops reading.
type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (p *pipes) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }

func (p *pipes) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func onFakeClock(t *testing.T, test func(*testing.T, *rig, visitor)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, true)
		p := &pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
		test(t, r, r.serve(p, func() (net.Conn, error) {
			near, far := net.Pipe()
			p.conns <- far
			return near, nil
		}))
	})
}

// advance moves the fake clock on, and lets everything settle.
func advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestSlowRequestsAreDropped(t *testing.T) {
	onFakeClock(t, func(t *testing.T, _ *rig, v visitor) {
		for text, limit := range map[string]time.Duration{
			"GET /healthz HTTP/1.0\r\n": headerTimeout,
			postReport + " HTTP/1.0\r\nAuthorization: Bearer admin\r\nContent-Length: 9\r\n\r\n{": readTimeout,
		} {
			conn, start := must(v.dial()), time.Now()
			must(io.WriteString(conn, text))
			must(io.ReadAll(conn))
			equal(t, text, time.Since(start).Truncate(time.Second), limit)
		}
	})
}

func TestConnectionsAreBoundedAndSpareOnesDoNotDelayShutdown(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig, v visitor) {
		first, start := must(v.dial()), time.Now()
		for range maxConnections - 1 {
			must(v.dial())
		}
		must(io.ReadAll(must(v.dial())))
		equal(t, "time to drop one too many", time.Since(start), 0)
		first.Close()
		synctest.Wait()
		v.expect(200, "", "GET /healthz", "")
		equal(t, "Shutdown", r.server.Shutdown(t.Context()), nil)
		equal(t, "time to shut down", time.Since(start).Truncate(time.Second), 0)
	})
}
