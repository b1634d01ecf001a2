// Package client calls an agent's HTTP API. A refusal by the agent comes back
// as an *api.Problem.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/muster/muster/api"
)

const (
	dialTimeout = 5 * time.Second
	maxResponse = 256 << 20
	maxProblem  = 1 << 20
)

// Options says which agent to call, and as whom.
type Options struct {
	// Addr is an http://, https:// or unix:// address.
	Addr string
	// Token is a bearer token. The socket needs none.
	Token string
}

// Client calls one agent. It is safe for concurrent use.
type Client struct {
	options Options
	base    string
	http    *http.Client
}

// New checks the address and returns a client. It makes no connection.
func New(options Options) (*Client, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	transport := &http.Transport{DialContext: dialer.DialContext, IdleConnTimeout: 30 * time.Second}
	c := &Client{options: options, http: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if path, ok := strings.CutPrefix(options.Addr, "unix://"); ok && path != "" {
		c.base = "http://localhost"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", path)
		}
		return c, nil
	}
	u, err := url.Parse(options.Addr)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, fmt.Errorf("address %q must look like http://HOST:PORT, https://HOST:PORT or unix:///PATH", options.Addr)
	}
	c.base = strings.TrimRight(options.Addr, "/")
	return c, nil
}

// Addr returns the address that the client calls.
func (c *Client) Addr() string { return c.options.Addr }

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// send returns the body of a response with the wanted status, for the caller to close.
func (c *Client) send(ctx context.Context, method, path string, body []byte, want int) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.options.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.options.Token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		if wrapper, ok := errors.AsType[*url.Error](err); ok {
			err = wrapper.Err
		}
		return nil, fmt.Errorf("no answer from %s: %w", c.options.Addr, err)
	}
	if resp.StatusCode != want {
		defer resp.Body.Close()
		return nil, problemOf(resp)
	}
	return resp.Body, nil
}

func problemOf(resp *http.Response) *api.Problem {
	var p api.Problem
	if json.NewDecoder(io.LimitReader(resp.Body, maxProblem)).Decode(&p) != nil || p.Code == "" {
		return &api.Problem{
			Status: resp.StatusCode,
			Title:  http.StatusText(resp.StatusCode),
			Detail: "the answer did not come from a Muster agent; check the address",
		}
	}
	return &p
}

func call[T any](ctx context.Context, c *Client, method, path string) (T, error) {
	return exchange[T](ctx, c, method, path, nil, http.StatusOK)
}

// post sends in as JSON, and returns the answer.
func post[Out, In any](ctx context.Context, c *Client, path string, in In, want int) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	return exchange[Out](ctx, c, http.MethodPost, path, body, want)
}

// tell sends in as JSON, to a route that answers with no content.
func tell[In any](ctx context.Context, c *Client, method, path string, in In) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	return c.do(ctx, method, path, body)
}

func exchange[T any](ctx context.Context, c *Client, method, path string, request []byte, want int) (T, error) {
	var out T
	body, err := c.send(ctx, method, path, request, want)
	if err != nil {
		return out, err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxResponse)).Decode(&out); err != nil {
		return out, fmt.Errorf("reading the answer from %s: %w", c.options.Addr, err)
	}
	if reflect.ValueOf(&out).Elem().IsZero() {
		// No reconcilers or no drift reads as all well, so some other server's JSON must not.
		return out, fmt.Errorf("the answer from %s has none of the expected fields; check that it is a Muster agent", c.options.Addr)
	}
	return out, nil
}

func list[T any](ctx context.Context, c *Client, path string) ([]T, error) {
	out, err := call[api.List[T]](ctx, c, http.MethodGet, path)
	return out.Items, err
}

func (c *Client) do(ctx context.Context, method, path string, body []byte) error {
	answer, err := c.send(ctx, method, path, body, http.StatusNoContent)
	if err != nil {
		return err
	}
	return answer.Close()
}
