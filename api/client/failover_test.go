package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/muster/muster/api"
)

func serving(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func refusing(code api.Code) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		problem := api.NewProblem(code, "")
		w.WriteHeader(problem.Status)
		_ = json.NewEncoder(w).Encode(problem)
	}
}

// member stands in for an agent that answers reads, and gives changes to write.
func member(quorum api.Quorum, write http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodGet:
			write(w, r)
		case r.URL.Path == api.PathWatch:
			fmt.Fprintln(w, `data: {"cluster":{"nodeId":"well"}}`)
		default:
			_ = json.NewEncoder(w).Encode(api.Roster{Cluster: api.Cluster{Quorum: quorum}})
		}
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestAChangeMovesOnOnlyIfItCannotHaveTakenEffect(t *testing.T) {
	for name, c := range map[string]struct {
		first http.HandlerFunc
		want  int32
	}{
		"dead":              {hangUp, 1},
		"frozen":            {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, 1},
		"unavailable":       {refusing(api.CodeFleetUnavailable), 1},
		"in a minority":     {member(api.QuorumLost, hangUp), 1},
		"dies on it":        {member(api.QuorumOK, hangUp), 0},
		"loses quorum then": {member(api.QuorumOK, refusing(api.CodeNoQuorum)), 0},
		"forbids it":        {refusing(api.CodeForbidden), 0},
	} {
		var taken atomic.Int32
		second := serving(t, member(api.QuorumOK, func(w http.ResponseWriter, _ *http.Request) {
			taken.Add(1)
			w.WriteHeader(http.StatusNoContent)
		}))
		err := connect(t, serving(t, c.first)+", "+second, "").Run(t.Context(), "certs")
		if taken.Load() != c.want || (err == nil) != (c.want == 1) || errors.Is(err, ErrNotSent) {
			t.Errorf("first agent %s: the second took %d; error %v", name, taken.Load(), err)
		}
	}
}

func TestReadsAndStreamsMoveOn(t *testing.T) {
	dead, well := serving(t, hangUp), serving(t, member(api.QuorumOK, hangUp))
	alone := serving(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != api.PathWatch {
			refusing(api.CodeFleetUnavailable)(w, r)
			return
		}
		fmt.Fprintln(w, `data: {"cluster":{"nodeId":"alone"},"unavailable":"gossip is off"}`)
	})
	c := connect(t, dead+","+alone+","+well, "")
	must(c.Nodes(t.Context()))
	equal(t, "Addr", c.Addr(), well)
	for addr, want := range map[string]string{dead + "," + alone + "," + well: "well", alone + "," + dead: "alone"} {
		var seen []string
		_ = connect(t, addr, "").Watch(t.Context(), func(v View) { seen = append(seen, v.Cluster.NodeID) })
		equal(t, "views", seen, []string{want})
	}
	_, err := connect(t, dead+","+alone, "").Nodes(t.Context())
	failsWith(t, err, "no answer from "+dead)
	failsWith(t, err, alone+": 503")
}

func TestAReadOnlyClientSendsNoChange(t *testing.T) {
	c := must(New(Options{Addr: serving(t, hangUp), ReadOnly: true}))
	failsWith(t, c.Run(context.Background(), "certs"), "read-only")
}
