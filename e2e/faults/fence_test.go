//go:build faults

package faults

import (
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/api"
	"github.com/muster/muster/e2e/internal/rig"
)

// batch is a delivery that the sink has not answered yet.
type batch struct {
	from   *node
	accept chan struct{}
}

// slowSink adds an audit sink that answers each batch only when it is told to.
func (c *cluster) slowSink() (next func() batch) {
	batches := make(chan batch)
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // so that a sender that hangs up is noticed
		addr, _, _ := net.SplitHostPort(r.RemoteAddr)
		b := batch{c.nodes[slices.IndexFunc(c.nodes, func(n *node) bool { return n.addr == addr })], make(chan struct{})}
		select {
		case batches <- b:
		case <-r.Context().Done():
		}
		select {
		case <-b.accept:
		case <-r.Context().Done():
		}
	})}
	l := c.bridge.listen(bridgeAddr + ":80")
	go func() { _ = server.Serve(l) }()
	c.t.Cleanup(func() { server.Close() })
	_, err := c.nodes[0].client.CreateAuditSink(c.t.Context(), api.AuditSink{Name: "slow", URL: "http://" + bridgeAddr, Secret: "sixteen-characters"})
	rig.Must(c.t, err)
	return func() (b batch) {
		select {
		case b = <-batches:
		case <-time.After(rig.Patience):
			c.t.Fatal("the sink got nothing")
		}
		return b
	}
}

// largeCall is a size that a commit exceeds, and a read or a renewal does not.
const largeCall = 600

// isSendingALargeCall says whether the node's kernel holds one that has not arrived.
func (n *node) isSendingALargeCall() bool {
	for line := range strings.Lines(n.run("", "ss", "--tcp", "--numeric", "--no-header", "dport", "=", "7782")) {
		if queued, _ := strconv.Atoi(strings.Fields(line)[2]); queued > largeCall {
			return true
		}
	}
	return false
}

// The holder's write is held up in the network until another node has the lock.
// Nothing else has changed by then, so only the fencing token can refuse it.
func TestAFrozenHoldersLateWriteIsRefused(t *testing.T) {
	c := startCluster(t, 3, 1)
	voter, next := c.nodes[0], c.slowSink()
	first := next()
	for range 10 {
		if first.from != voter {
			break
		}
		roll(voter) // a voter's own writes do not cross the network
		first = next()
	}
	holder := first.from
	cursor := func() uint64 {
		sinks, err := voter.client.AuditSinks(t.Context())
		rig.Must(t, err)
		return sinks[0].After
	}

	voter.filter("ip saddr " + holder.addr + " tcp dport 7782 meta length > " + strconv.Itoa(largeCall) + " tcp flags psh counter drop")
	close(first.accept)
	rig.Eventually(t, "the write to leave", func() error { return rig.Unless(holder.isSendingALargeCall(), "none") })
	c.freeze(holder)
	second := next()
	voter.filter()
	rig.Eventually(t, "the write to arrive", func() error { return rig.Unless(!holder.isSendingALargeCall(), "it queued") })
	c.awaitWrite(c.except(holder)...)
	holder.signal(syscall.SIGCONT)
	c.settle()
	if after := cursor(); after != 0 {
		t.Fatalf("%s moved the cursor to %d after %s had its lock", holder, after, second.from)
	}

	close(second.accept)
	rig.Eventually(t, "the new holder's write", func() error {
		if cursor() == 0 {
			close(next().accept)
		}
		return rig.Unless(cursor() > 0, "the cursor at 0")
	})
}
