package server

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"go.uber.org/goleak"

	"github.com/muster/muster/api"
)

func TestMain(m *testing.M) {
	openapi3filter.RegisterBodyDecoder("application/x-ndjson", openapi3filter.PlainBodyDecoder)
	goleak.VerifyTestMain(m)
}

var document = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromData(api.OpenAPI()) })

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

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// A rig is a server with a token for each role and each scope, named after it.
type rig struct {
	*backend
	t      *testing.T
	server *Server
	tokens []Token
	log    strings.Builder
}

func newRig(t *testing.T, enforce bool, tokens ...Token) *rig {
	for _, role := range api.Roles() {
		tokens = append(tokens, Token{Principal: "the-" + string(role), Secret: string(role), Roles: []api.Role{role}})
	}
	for _, scope := range api.Scopes() {
		tokens = append(tokens, Token{Principal: "a-machine", Secret: string(scope), Scopes: []api.Scope{scope}})
	}
	r := &rig{backend: newBackend(), t: t, tokens: tokens}
	r.server = New(Options{
		Fleet: fleetOf{r.backend}, Estate: estateOf{r.backend}, Access: Access{Enforce: enforce, Tokens: tokens},
		Triage: triageOf{r.backend}, Objects: objectsOf{r.backend}, Minted: mintedOf{r.backend}, Grants: r.grantsOf,
		Networks: networksOf{r.backend},
		Metrics:  http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { write(w, http.StatusOK, "text/plain", []byte("up 1\n")) }),
		Logger:   slog.New(slog.NewTextHandler(r, nil)),
	})
	return r
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) logged() string { return locked(r.backend, r.log.String) }

// A visitor makes requests through one listener.
type visitor struct {
	t      *testing.T
	dial   func() (net.Conn, error)
	client *http.Client
}

func (r *rig) serve(listener net.Listener, dial func() (net.Conn, error)) visitor {
	served := make(chan error, 1)
	go func() { served <- r.server.Serve(listener) }()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return dial() }}
	r.t.Cleanup(func() {
		equal(r.t, "Shutdown", r.server.Shutdown(context.Background()), nil)
		equal(r.t, "Serve", <-served, nil)
		transport.CloseIdleConnections()
	})
	return visitor{r.t, dial, &http.Client{Transport: transport}}
}

func (r *rig) listen(network, address string) visitor {
	listener := must(net.Listen(network, address))
	return r.serve(listener, func() (net.Conn, error) { return net.Dial(network, listener.Addr().String()) })
}

func (r *rig) tcp() visitor { return r.listen("tcp", "127.0.0.1:0") }

func (r *rig) socket() visitor {
	// t.TempDir can be longer than a socket's path may be.
	dir := must(os.MkdirTemp("", "muster"))
	r.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return r.listen("unix", filepath.Join(dir, "sock"))
}

type answer struct {
	status  int
	header  http.Header
	body    string
	problem api.Problem
}

func newRequest(token, line, body string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	req := must(http.NewRequest(method, "http://localhost"+path, strings.NewReader(body)))
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return req
}

// expect makes a request such as "GET /healthz", and checks the status.
func (v visitor) expect(status int, token, line, body string) answer {
	v.t.Helper()
	a := v.do(newRequest(token, line, body))
	if a.status != status {
		v.t.Errorf("%s as %q: got %d %.300s, want %d", line, token, a.status, a.body, status)
	}
	return a
}

// do holds every answer against the document. Of a stream it reads one event.
func (v visitor) do(req *http.Request) answer {
	v.t.Helper()
	resp, err := v.client.Do(req)
	if err != nil {
		v.t.Fatal(err)
	}
	defer resp.Body.Close()
	a := answer{status: resp.StatusCode, header: resp.Header}
	switch resp.Header.Get("Content-Type") {
	case "text/event-stream":
		if req.Method != http.MethodHead {
			a.body = must(readEvent(bufio.NewReader(resp.Body)))
			conform(v.t, "Update", a.body)
		}
		return a
	case "application/problem+json":
		a.body = string(must(io.ReadAll(resp.Body)))
		conform(v.t, "Problem", a.body)
		a.problem = decode[api.Problem](a.body)
		equal(v.t, "the problem's status", a.problem.Status, a.status)
		equal(v.t, "the problem's requestId", a.problem.RequestID, resp.Header.Get("X-Request-Id"))
		equal(v.t, "the problem's instance", a.problem.Instance, req.URL.EscapedPath())
	default:
		a.body = string(must(io.ReadAll(resp.Body)))
	}
	if err := documented(req, a); err != nil {
		v.t.Errorf("%s %s: %v", req.Method, req.URL.Path, err)
	}
	return a
}

var documentRouter = sync.OnceValue(func() routers.Router { return must(gorillamux.NewRouter(must(document()))) })

func documented(req *http.Request, a answer) error {
	route, params, err := documentRouter().FindRoute(req)
	if err != nil {
		if a.status == http.StatusNotFound || a.status == http.StatusMethodNotAllowed || req.Method == http.MethodHead {
			return nil
		}
		return err
	}
	return openapi3filter.ValidateResponse(req.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, PathParams: params, Route: route},
		Status:                 a.status, Header: a.header, Body: io.NopCloser(strings.NewReader(a.body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

func decode[T any](text string) T {
	var value T
	err := json.Unmarshal([]byte(text), &value)
	return must(value, err)
}

func schema(name string) *openapi3.Schema { return must(document()).Components.Schemas[name].Value }

func conform(t *testing.T, name, text string) {
	t.Helper()
	if err := schema(name).VisitJSON(decode[any](text)); err != nil {
		t.Errorf("not a valid %s: %v", name, err)
	}
}

// readEvent returns an event's data, and panics if the event is misshapen.
func readEvent(stream *bufio.Reader) (string, error) {
	var lines [3]string
	for i := range lines {
		var err error
		if lines[i], err = stream.ReadString('\n'); err != nil {
			return "", err
		}
	}
	data, ok := strings.CutPrefix(lines[1], "data: ")
	if lines[0] != "event: update\n" || !ok || lines[2] != "\n" {
		panic("misshapen event: " + strings.Join(lines[:], ""))
	}
	return data, nil
}
