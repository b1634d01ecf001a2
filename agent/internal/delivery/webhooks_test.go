package delivery

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/muster/muster/agent/reconcile"
	"github.com/muster/muster/api"
)

// watch runs the webhooks for long enough to tell of a change. Their own verdict
// joins the fleet, as it does in an agent.
func (w *world) watch() (result reconcile.Result) {
	for range 8 {
		result = w.drain(webhooksJob)
		w.wait(time.Second)
		w.entries = append(w.entries[:1], api.FleetEntry{Name: webhooksJob, Health: result.Health})
	}
	return result
}

func TestAWebhookGetsWhatItAsksForFromItsCreation(t *testing.T) {
	w := newWorld(t)
	w.record(3, api.EventRoleGranted)
	some := w.hook("some", "role-granted", "health-changed")
	w.hook("all")
	w.record(1, api.EventRoleGranted)
	w.record(2*ledgerPage, api.EventTokenMinted)
	check(w.Delete(t.Context(), "dana", api.ObjectWebhook, "all"))
	all := w.hook("all")
	w.record(1, api.EventRoleRevoked)
	w.watch()
	w.entries[0].Health, w.entries[0].DecidedBy, w.entries[0].Message = api.HealthFailed, "n3", "exit 1"
	w.watch()
	wantList(t, types(all.take()), "heartbeat", "role-revoked", "health-changed")
	got := some.take()
	wantList(t, each(got, func(r received) string { return string(encode(r.envelope)) }),
		`{"type":"role-granted","timestamp":"2026-01-01T00:00:00Z","cluster":"prod","data":{"id":6,"ts":"2026-01-01T00:00:00Z","principal":"dana","event":"role-granted","detail":""}}`,
		`{"type":"health-changed","timestamp":"2026-01-01T00:00:10Z","cluster":"prod","data":{"reconciler":"certs","reconcilers":["certs"],"count":1,"nodeId":"n3","from":"converged","to":"failed","message":"exit 1"}}`)
	want(t, len(must(w.queue.read(t.Context())).keys), 0)
}

func TestAQueuedEventOutlivesItsSender(t *testing.T) {
	w := newWorld(t)
	down, up := w.hook("down", "health-changed"), w.hook("up", "health-changed")
	down.status.Store(http.StatusInternalServerError)
	w.watch()
	w.entries[0].Health = api.HealthFailed
	want(t, w.watch(), reconcile.Result{Health: api.HealthDegraded, Drift: 1, Message: "down: answered 500 (1 waiting)"})
	want(t, len(up.take()), 2) // the second says that the other webhook is failing
	refused := down.take()

	w.elect(w.now)
	w.wait(maxBackoff)
	down.status.Store(http.StatusOK)
	want(t, w.watch().Health, api.HealthConverged)
	got := down.take()
	want(t, len(got), 3)
	want(t, got[0].id, refused[0].id)
	want(t, len(up.take()), 1)
}

func TestRefusingNewsOfWebhooksMakesNoMoreNews(t *testing.T) {
	w := newWorld(t)
	flaky, pager := w.hook("flaky", "role-granted"), w.hook("pager", "health-changed")
	w.watch()
	flaky.status.Store(http.StatusInternalServerError)
	pager.status.Store(http.StatusInternalServerError)
	w.record(1, api.EventRoleGranted)
	want(t, w.watch().Message, "flaky: answered 500 (1 waiting)")
	flaky.status.Store(http.StatusOK)
	for range 5 {
		w.wait(maxBackoff)
		want(t, w.watch(), reconcile.Result{Health: api.HealthConverged, Message: "only news of this reconciler's own health is waiting"})
	}
	want(t, w.delivery("pager").Backlog, 2)
}

func TestHeartbeatsAreNeverLateAndNeedAFleetView(t *testing.T) {
	w := newWorld(t)
	r := w.hook("dead-man", "heartbeat")
	r.status.Store(http.StatusBadGateway)
	want(t, w.watch().Drift, 1)
	r.take()
	r.status.Store(http.StatusOK)
	w.wait(10 * heartbeatEvery)
	w.watch()
	wantList(t, each(r.take(), func(r received) int { return r.Timestamp.Minute() }), 10)
	w.noFleet = errors.New("gossip is off")
	w.wait(heartbeatEvery)
	want(t, w.watch().Health, api.HealthDegraded)
	want(t, len(r.take()), 0)
}

func TestADeadWebhookLosesOnlyTheOldestAndCountsThem(t *testing.T) {
	w := newWorld(t)
	w.hook("dead", "health-changed", "role-granted").status.Store(http.StatusGone)
	w.watch()
	w.record(maxLedgerLag+7, api.EventRoleGranted)
	for i := range maxQueued + 5 {
		w.entries = append(w.entries, api.FleetEntry{Name: fmt.Sprint("r", i), Health: api.HealthFailed})
	}
	for range 2 {
		w.drain(webhooksJob)
		w.wait(3 * time.Second)
	}
	want(t, w.delivery("dead").Dropped, 5)
	for range patience {
		w.wait(maxBackoff)
		w.drain(webhooksJob)
	}
	d := w.delivery("dead")
	want(t, d.Dropped, 5+7)
	want(t, d.Backlog, maxQueued+maxLedgerLag)
}
