// Package server serves an agent's HTTP API. It owns routes, access and the
// shape of errors, and gets every answer from the backends in its Options.
package server

import (
	"context"
	"iter"
	"log/slog"
	"net/http"
	"time"

	"github.com/muster/muster/api"
)

// Fleet is the status plane. Its methods are called concurrently and must not
// wait on the control plane. An *api.Problem reaches the caller as it is; any
// other error is logged and becomes a 500. The server changes nothing it is given.
type Fleet interface {
	// Entries returns every reconciler by name, with up to so many of its rows:
	// the leader first, then the most telling. They come one at a time, so that a
	// large fleet's rows are never all in memory. It fails with api.CodeFleetUnavailable.
	Entries(rows int) (iter.Seq[api.FleetEntry], error)
	// Entry returns one reconciler. It may also fail with api.CodeNotFound.
	Entry(name string) (api.FleetEntry, error)
	// Local returns this node's own rows.
	Local() api.LocalStatus
	// Roster answers even when Entries does not.
	Roster() api.Roster
	// Report records the result of a pushed reconciler. It fails with
	// api.CodeNotFound, api.CodeInvalidInput or api.CodeConflict.
	Report(name string, report api.Report) error
	// Forget removes a lost node. It fails with api.CodeNotFound or api.CodeConflict.
	Forget(node string) error
	// Changed returns a channel that is closed at the next change.
	Changed() <-chan struct{}
}

// Estate is the declared estate and its ledger. Errors are treated as Fleet's
// are, with the codes api.CodeNotFound, api.CodeInvalidDeclaration and
// api.CodeNoQuorum. Every context has a deadline.
type Estate interface {
	// Report returns the report of the last run.
	Report(ctx context.Context) (api.EstateReport, error)
	// Drift returns what a run would do, with no NodeID if nobody has a declaration.
	Drift(ctx context.Context) (api.EstateDrift, error)
	// Trigger applies the declaration in the principal's name.
	Trigger(ctx context.Context, principal string) (api.EstateReport, error)
	// Ledger returns up to limit entries with an id above after, oldest first.
	Ledger(ctx context.Context, after uint64, limit int) ([]api.LedgerEntry, error)
}

// Minted keeps the tokens that are made through the API. Errors are treated as
// Fleet's are.
type Minted interface {
	// Lookup finds a token by its secret, expired or not. It must not wait on
	// the control plane.
	Lookup(secret string) (api.Token, bool)
	List(ctx context.Context) ([]api.Token, error)
	// Mint gives a token its id and secret, and stores it.
	Mint(ctx context.Context, token api.Token) (api.MintedToken, error)
	// Revoke ends a token, and those whose ParentID leads to it.
	Revoke(ctx context.Context, principal, id string) error
}

// Token is a bearer token and what it may do. With only scopes it reaches
// exactly those. Otherwise it has its roles and its principal's grants, held to
// its scopes if it has any.
type Token struct {
	Principal, Secret string
	Roles             []api.Role
	Scopes            []api.Scope
}

// Access says who may do what. It can change while a server runs.
type Access struct {
	// Enforce demands a token over TCP. Without it, a caller with no token is
	// an admin, so it must be off only when every TCP listener is on loopback.
	Enforce bool
	Tokens  []Token
	// SocketRoles gives more roles to callers on a Unix socket, by the name or
	// number of a group.
	SocketRoles map[string][]api.Role
	// Policy adds a site's permits and forbids to the built-in ones.
	Policy *Policy
}

// Options configures a Server. A field with no default is required.
type Options struct {
	Fleet    Fleet
	Estate   Estate
	Triage   Triage
	Objects  Objects
	Minted   Minted
	Networks Networks
	Metrics  http.Handler
	// Grants returns a principal's grants. It is called for each request, and
	// must not wait on the control plane. By default there are none.
	Grants func(principal string) []api.Grant
	// Access holds until SetAccess replaces it. By default nothing is enforced.
	Access Access

	// Logger gets the causes of 500s. The default is slog.Default().
	Logger *slog.Logger
	// Now is the clock of the Fleet's rows, and of expiry. The default is time.Now.
	Now func() time.Time
}
