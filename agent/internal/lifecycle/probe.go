package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	probeTimeout = 5 * time.Second
	maxReply     = 1 << 20
)

// probe is what one validator answered. Each string says why a check failed, and
// is empty if it passed.
type probe struct {
	notLive, notReady, noHeight string
	height, inbound             *uint64
}

// prober asks validators how they are.
type prober struct {
	client  *http.Client
	timeout time.Duration
}

// newProber uses no proxy and follows no redirect, since an answer from anywhere
// else says nothing of the validator.
func newProber(timeout time.Duration) prober {
	return prober{timeout: timeout, client: &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// all makes every call side by side, under one deadline.
func (p prober) all(ctx context.Context, instances []Instance, prefix string) []probe {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	probes := make([]probe, len(instances))
	var calls sync.WaitGroup
	for i, instance := range instances {
		found, base := &probes[i], instance.URL+prefix
		if instance.URL == "" {
			const why = "it has no address yet"
			*found = probe{notLive: why, notReady: why, noHeight: why}
			continue
		}
		calls.Go(func() { found.notLive = p.liveness(ctx, base) })
		calls.Go(func() { found.inbound, found.notReady = p.readiness(ctx, base) })
		calls.Go(func() { found.height, found.noHeight = p.height(ctx, base) })
	}
	calls.Wait()
	return probes
}

func (p prober) liveness(ctx context.Context, base string) (why string) {
	_, err := p.fetch(ctx, http.MethodGet, base+"/health/liveness", "")
	return p.explain(err)
}

type healthCheck struct {
	Error   json.RawMessage `json:"error"`
	Message json.RawMessage `json:"message"`
}

func (p prober) readiness(ctx context.Context, base string) (inbound *uint64, why string) {
	health, err := call[struct {
		Healthy *bool           `json:"healthy"`
		Checks  json.RawMessage `json:"checks"`
	}](ctx, p, base+"/health", "health.health")
	if err != nil {
		return nil, p.explain(err)
	}
	// The checks only add detail, and their shape varies between versions.
	var checks map[string]healthCheck
	_ = json.Unmarshal(health.Checks, &checks)
	switch {
	case health.Healthy == nil:
		why = "the reply has no result.healthy"
	case !*health.Healthy:
		why = "it reports itself unhealthy" + failing(checks)
	}
	return inboundCount(checks["network"]), why
}

func failing(checks map[string]healthCheck) string {
	for _, name := range slices.Sorted(maps.Keys(checks)) {
		var why string
		if json.Unmarshal(checks[name].Error, &why) == nil && why != "" {
			return brief(fmt.Sprintf(": %s: %s", name, why))
		}
	}
	return ""
}

func inboundCount(network healthCheck) *uint64 {
	var message struct {
		Validator struct {
			Count *uint64 `json:"ingressConnectionCount"`
		} `json:"primary network validator health"`
	}
	if json.Unmarshal(network.Message, &message) != nil {
		return nil
	}
	return message.Validator.Count
}

func (p prober) height(ctx context.Context, base string) (_ *uint64, why string) {
	reply, err := call[struct {
		Height json.Number `json:"height"`
	}](ctx, p, base+"/bc/P", "platform.getHeight")
	if err != nil {
		return nil, p.explain(err)
	}
	height, err := strconv.ParseUint(reply.Height.String(), 10, 64)
	if err != nil {
		return nil, "the reply has no whole number in result.height"
	}
	return &height, ""
}

// call makes a JSON-RPC call that has no parameters.
func call[T any](ctx context.Context, p prober, url, method string) (*T, error) {
	body, err := p.fetch(ctx, http.MethodPost, url, `{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":{}}`)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Result *T `json:"result"`
		Error  *struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	switch {
	case !json.Valid(body):
		return nil, errors.New("the reply is not JSON")
	case json.Unmarshal(body, &reply) != nil:
		return nil, fmt.Errorf("the reply is not that of %s", method)
	case reply.Error != nil:
		return nil, fmt.Errorf("%s gave error %d: %s", method, reply.Error.Code, reply.Error.Message)
	case reply.Result == nil:
		return nil, errors.New("the reply has no result")
	}
	return reply.Result, nil
}

// fetch returns the whole body of a reply with status 200.
func (p prober) fetch(ctx context.Context, method, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := p.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d%s", response.StatusCode, statusHints[response.StatusCode])
	}
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if len(reply) > maxReply {
		return nil, errors.New("the reply is over 1 MiB")
	}
	return reply, err
}

var statusHints = map[int]string{
	http.StatusForbidden: "; use its IP address, or allow this host name on the validator",
	http.StatusNotFound:  "; check pathPrefix",
}

// explain leaves out addresses, so that validators with one fault share a reason.
func (p prober) explain(err error) string {
	switch errno, isErrno := errors.AsType[syscall.Errno](err); {
	case err == nil:
		return ""
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("no answer within %s", p.timeout)
	case isErrno:
		return errno.Error()
	default:
		return brief(cmp.Or(errors.Unwrap(err), err).Error())
	}
}
