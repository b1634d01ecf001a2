package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/muster/muster/api"
)

// A gate finds out who is calling.
type gate struct {
	enforce bool
	tokens  []hashedToken
}

type hashedToken struct {
	hash [sha256.Size]byte
	caller
}

func newGate(enforce bool, tokens []Token) gate {
	g := gate{enforce: enforce}
	for _, t := range tokens {
		who := caller{t.Principal, slices.Clone(t.Roles), slices.Clone(t.Scopes)}
		g.tokens = append(g.tokens, hashedToken{sha256.Sum256([]byte(t.Secret)), who})
	}
	return g
}

// identify holds a caller who sends a token to that token, wherever it arrives.
func (g gate) identify(r *http.Request) (caller, error) {
	if header := r.Header.Get("Authorization"); header != "" {
		return g.bearer(header)
	}
	who := caller{principal: "anonymous"}
	if peer, onSocket := peerOf(r); onSocket {
		var err error
		if who, err = peer(); err != nil {
			return caller{}, err
		}
	} else if g.enforce {
		return caller{}, unauthenticated("this route needs the header Authorization: Bearer TOKEN")
	}
	if !g.enforce {
		who.roles = []api.Role{api.RoleAdmin}
	}
	return who, nil
}

func (g gate) bearer(header string) (caller, error) {
	scheme, secret, _ := strings.Cut(header, " ")
	if secret = strings.TrimSpace(secret); secret == "" || !strings.EqualFold(scheme, "Bearer") {
		return caller{}, unauthenticated("the Authorization header must be Bearer and a token")
	}
	hash, match := sha256.Sum256([]byte(secret)), -1
	for i, token := range g.tokens {
		match = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(hash[:], token.hash[:]), i, match)
	}
	if match < 0 {
		return caller{}, unauthenticated("this agent does not know that token")
	}
	return g.tokens[match].caller, nil
}

func unauthenticated(why string) error {
	return api.NewProblem(api.CodeUnauthenticated,
		why+"; add a token under auth.tokens in the agent's configuration, or use the agent's socket without one")
}

// checkOrigin keeps web pages away from an agent that trusts all of loopback.
// A page can reach it directly, or through a name that it points at loopback.
func (g gate) checkOrigin(r *http.Request) error {
	if _, onSocket := peerOf(r); g.enforce || onSocket {
		return nil
	}
	if !isLoopback(r.Host) {
		return api.NewProblem(api.CodeForbidden, fmt.Sprintf(
			"with auth.enforce off, the Host must be localhost or a loopback address, not %q", clip(r.Host)))
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	sameOrigin := origin == "" || origin == "http://"+r.Host || origin == "https://"+r.Host
	if !sameOrigin || site == "cross-site" || site == "same-site" {
		return api.NewProblem(api.CodeForbidden, "with auth.enforce off, requests from other web origins are refused")
	}
	return nil
}

// isLoopback also accepts no host at all, which health checkers send and
// browsers cannot.
func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return hostPort == "" || strings.EqualFold(host, "localhost") || (err == nil && addr.IsLoopback())
}
