package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/api"
	"github.com/muster/muster/api/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	noon   = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	row    = api.NodeRow{NodeID: "n1", Health: api.HealthFailed, ReportedAt: noon}
	entry  = api.FleetEntry{Name: "a/b c", Health: api.HealthFailed, Nodes: []api.NodeRow{row}}
	local  = api.LocalStatus{NodeID: "n1", Items: []api.LocalRow{{Name: entry.Name, NodeRow: row}}}
	roster = api.Roster{Cluster: api.Cluster{NodeID: "n1"}, Items: []api.Node{{NodeID: "n1"}}}
	report = api.EstateReport{RanAt: noon, Trigger: api.TriggerStartup, Entries: []api.EstateEntry{{Name: "siem"}}}
	drift  = api.EstateDrift{NodeID: "n1", Items: []api.DriftItem{{Name: "siem"}}}
)

// fleet and estate stand in for the agent behind a real server. They show
// their arguments in what they return, or on told.
type (
	fleet  struct{ told chan string }
	estate struct{}
)

func (fleet) Entries(int) (iter.Seq[api.FleetEntry], error) {
	return slices.Values([]api.FleetEntry{entry}), nil
}

func (fleet) Local() api.LocalStatus   { return local }
func (fleet) Roster() api.Roster       { return roster }
func (fleet) Changed() <-chan struct{} { return nil }

func (fleet) Entry(name string) (api.FleetEntry, error) {
	if name != entry.Name {
		return api.FleetEntry{}, api.NewProblem(api.CodeNotFound, "no "+name)
	}
	return entry, nil
}

func (f fleet) Report(name string, r api.Report) error {
	f.told <- fmt.Sprintf("%s %s %d", name, r.Health, r.Drift)
	return nil
}

func (f fleet) Forget(node string) error {
	f.told <- node
	return nil
}

func (estate) Report(context.Context) (api.EstateReport, error) { return report, nil }
func (estate) Drift(context.Context) (api.EstateDrift, error)   { return drift, nil }

func (estate) Trigger(context.Context, string) (api.EstateReport, error) {
	return api.EstateReport{Trigger: api.TriggerAPI}, nil
}

func (estate) Ledger(_ context.Context, after uint64, limit int) ([]api.LedgerEntry, error) {
	return []api.LedgerEntry{{Detail: fmt.Sprint(after, limit)}}, nil
}

// triage and minted have only what the fleet's routes call on.
type (
	triage struct{ server.Triage }
	minted struct{ server.Minted }
)

func (triage) Record(string, api.LedgerEvent, string) {}
func (minted) Lookup(string) (api.Token, bool)        { return api.Token{}, false }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func connect(t *testing.T, addr, token string) *Client {
	c := must(New(Options{Addr: addr, Token: token}))
	t.Cleanup(c.Close)
	return c
}

type agent struct {
	fleet
	server      *server.Server
	tcp, socket string
}

func startAgent(t *testing.T) agent {
	a := agent{fleet: fleet{make(chan string, 1)}}
	a.server = server.New(server.Options{
		Fleet: a.fleet, Estate: estate{}, Triage: triage{}, Minted: minted{}, Now: func() time.Time { return noon },
		Access: server.Access{Enforce: true, Tokens: []server.Token{{Principal: "ci", Secret: "token", Roles: []api.Role{api.RoleAdmin}}}},
	})
	// t.TempDir can be longer than a socket's path may be.
	dir := must(os.MkdirTemp("", "muster"))
	tcp, socket := must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("unix", filepath.Join(dir, "sock")))
	a.tcp, a.socket = "http://"+tcp.Addr().String()+"/", "unix://"+socket.Addr().String()
	served := make(chan error)
	go func() { served <- a.server.Serve(tcp) }()
	go func() { served <- a.server.Serve(socket) }()
	t.Cleanup(func() {
		equal(t, "stopping", errors.Join(a.server.Shutdown(context.Background()), <-served, <-served, os.RemoveAll(dir)), nil)
	})
	return a
}

func TestEveryMethod(t *testing.T) {
	a, ctx := startAgent(t), t.Context()
	summary := entry
	summary.Nodes = nil
	for addr, token := range map[string]string{a.tcp: "token", a.socket: ""} {
		c := connect(t, addr, token)
		equal(t, "Addr", c.Addr(), addr)
		equal(t, "Fleet", must(c.Fleet(ctx)), []api.FleetEntry{entry})
		equal(t, "FleetSummary", must(c.FleetSummary(ctx)), []api.FleetEntry{summary})
		equal(t, "Reconciler", must(c.Reconciler(ctx, entry.Name)), entry)
		equal(t, "Local", must(c.Local(ctx)), local)
		equal(t, "Nodes", must(c.Nodes(ctx)), roster)
		equal(t, "what Report sent", <-must(a.told, c.Report(ctx, entry.Name, api.Report{Health: api.HealthDegraded, Drift: 2})), "a/b c degraded 2")
		equal(t, "what Forget sent", <-must(a.told, c.Forget(ctx, "n?2")), "n?2")
		equal(t, "EstateReport", must(c.EstateReport(ctx)), report)
		equal(t, "EstateDrift", must(c.EstateDrift(ctx)), drift)
		equal(t, "ReconcileEstate", must(c.ReconcileEstate(ctx)).Trigger, api.TriggerAPI)
		equal(t, "Audit", must(c.Audit(ctx, 7, 3))[0].Detail, "7 3")
		equal(t, "Audit with no limit", must(c.Audit(ctx, 0, 0))[0].Detail, "0 100")
	}
}

func TestRefusalsAreProblems(t *testing.T) {
	a, ctx := startAgent(t), t.Context()
	c := connect(t, a.tcp, "token")
	_, missing := c.Reconciler(ctx, "other")
	for want, err := range map[api.Code]error{
		api.CodeNotFound:        missing,
		api.CodeInvalidInput:    c.Report(ctx, "backup", api.Report{}),
		api.CodeUnauthenticated: connect(t, a.tcp, "").Watch(ctx, nil),
	} {
		if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Code != want || problem.RequestID == "" {
			t.Errorf("got %v, want a problem with code %s", err, want)
		}
	}
}

func TestAnotherServerIsNotTakenForAnAgent(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusFound, http.StatusBadGateway} {
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/login")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, "{}")
		}))
		c, ctx := connect(t, other.URL, ""), t.Context()
		_, fleetErr := c.Fleet(ctx)
		_, nodesErr := c.Nodes(ctx)
		_, entryErr := c.Reconciler(ctx, "certs")
		_, driftErr := c.EstateDrift(ctx)
		for _, err := range []error{fleetErr, nodesErr, entryErr, driftErr, c.Report(ctx, "backup", api.Report{}), c.Forget(ctx, "n1"), c.Watch(ctx, nil)} {
			failsWith(t, err, "Muster agent")
		}
		other.Close()
	}
}

func TestBadAddresses(t *testing.T) {
	for _, addr := range []string{"", "127.0.0.1:7780", "unix://", "ftp://localhost", "http://"} {
		_, err := New(Options{Addr: addr})
		failsWith(t, err, "must look like")
	}
	addr := "unix://" + filepath.Join(t.TempDir(), "none")
	_, err := connect(t, addr, "").Fleet(t.Context())
	failsWith(t, err, "no answer from "+addr)
}
