package delivery

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster/muster/agent/reconcile"
	"github.com/muster/muster/api"
)

// repository advertises head as a commit id, or fails while that is 0.
func (w *world) repository() (url string, head *atomic.Int64) {
	head = new(atomic.Int64)
	head.Store(1)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		if head.Load() == 0 {
			rw.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprintf(rw, "001e# service=git-upload-pack\n00000032%040d HEAD\n0000", head.Load())
	}))
	w.t.Cleanup(server.Close)
	return server.URL + "/" + planted + "?key=" + planted, head
}

func (w *world) headChanges() (lines []string) {
	for _, e := range must(w.db.Ledger(0, 100)) {
		if e.Event == api.EventMarketplaceHeadChanged {
			lines = append(lines, e.Principal+" "+strings.ReplaceAll(e.Detail, strings.Repeat("0", 39), ""))
		}
	}
	return lines
}

func TestAScheduledSyncRecordsOnlyChanges(t *testing.T) {
	w := newWorld(t)
	url, head := w.repository()
	must(w.CreateMarketplace(t.Context(), "dana", api.Marketplace{Name: "tools", URL: url, SyncMode: api.SyncScheduled}))
	must(w.CreateMarketplace(t.Context(), "dana", api.Marketplace{Name: "by-hand", URL: url}))
	for range 2 {
		w.drain(marketplacesJob)
		w.wait(syncEvery - time.Second)
		w.drain(marketplacesJob)
		w.wait(time.Second)
	}
	w.drain(marketplacesJob)
	head.Store(2)
	w.drain(marketplacesJob)
	wantList(t, w.headChanges(), "muster-marketplaces name=tools head=1")
	w.wait(syncEvery)
	w.drain(marketplacesJob)
	wantList(t, w.headChanges()[1:], "muster-marketplaces name=tools head=2 previous=1")
}

func TestAFailedSyncKeepsTheHeadAndIsRetried(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	url, head := w.repository()
	must(w.CreateMarketplace(ctx, "dana", api.Marketplace{Name: "tools", URL: url}))
	synced := must(w.Sync(ctx, "erin", "tools"))
	want(t, synced.Head, fmt.Sprintf("%040d", 1))
	head.Store(0)
	_, err := w.Sync(ctx, "erin", "tools")
	want(t, codeOf(err), api.CodeSyncFailed)
	wantList(t, must(w.Marketplaces(ctx)), synced)
	want(t, w.drain(marketplacesJob), reconcile.Result{Health: api.HealthDegraded, Drift: 1, Message: "tools: answered 502 (1 waiting)"})
	head.Store(1)
	w.wait(firstBackoff)
	want(t, w.drain(marketplacesJob).Health, api.HealthConverged)
	wantList(t, w.headChanges(), "erin name=tools head=1")
}
