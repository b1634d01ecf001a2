package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/muster/muster/api"
)

func networkPath(name string) string { return api.PathNetworks + "/" + url.PathEscape(name) }

// Networks returns every network that has been evaluated, by name. It needs quorum.
func (c *Client) Networks(ctx context.Context) ([]api.Network, error) {
	return list[api.Network](ctx, c, api.PathNetworks)
}

// Network returns one network.
func (c *Client) Network(ctx context.Context, name string) (api.Network, error) {
	return call[api.Network](ctx, c, http.MethodGet, networkPath(name))
}

// RetryUpgrade takes up a network's aborted upgrade again, beginning with its canary.
func (c *Client) RetryUpgrade(ctx context.Context, name string) error {
	return c.do(ctx, http.MethodPost, networkPath(name)+"/retry", nil)
}

// AbortUpgrade stops a network's upgrade. A restart that has begun runs to its end.
func (c *Client) AbortUpgrade(ctx context.Context, name string) error {
	return c.do(ctx, http.MethodPost, networkPath(name)+"/abort", nil)
}
