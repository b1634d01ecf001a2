package server

import (
	"io"
	"testing"
	"time"

	"github.com/muster/muster/api"
)

func mint(v visitor, token, body string) api.MintedToken {
	v.t.Helper()
	return decode[api.MintedToken](v.expect(201, token, "POST /api/tokens", body).body)
}

func TestAMintedTokenWorksUntilItExpires(t *testing.T) {
	onFakeClock(t, func(t *testing.T, _ *rig, v visitor) {
		token := mint(v, "admin", `{"principal":"ci","scopes":["estate:read"]}`)
		equal(t, "by", token.CreatedBy, "the-admin")
		advance(90*24*time.Hour - time.Second)
		v.expect(200, token.Secret, "GET /api/estate", "")
		v.expect(403, token.Secret, "POST /api/estate/reconcile", "")
		advance(time.Second)
		contains(t, v.expect(401, token.Secret, "GET /api/estate", "").problem.Detail, "expired at 2000-03-31T00:00:00Z")
	})
}

func TestAScopedTokenCannotMintItsWayToMore(t *testing.T) {
	for _, roles := range []string{"", `"roles":["admin"],`} {
		r := newRig(t, true)
		r.grants = []api.Grant{{Principal: "boss", Role: api.RoleAdmin}, {Principal: "ci", Role: api.RoleAdmin}}
		v := r.tcp()
		parent := mint(v, "admin", `{"principal":"ci",`+roles+`"scopes":["tokens:write","fleet:read"],"expiresInSeconds":3600}`)
		for body, why := range map[string]string{
			`{"principal":"boss"}`:                                               "only for itself",
			`{"principal":"boss","scopes":["fleet:read"]}`:                       "only for itself",
			`{"principal":"ci"}`:                                                 "its own scopes",
			`{"principal":"ci","scopes":null}`:                                   "its own scopes",
			`{"principal":"ci","scopes":["fleet:read","audit:read"]}`:            "its own scopes",
			`{"principal":"ci","roles":["operator"],"scopes":["fleet:read"]}`:    "own token's roles",
			`{"principal":"ci","scopes":["fleet:read"],"expiresInSeconds":3601}`: "outlives",
		} {
			contains(t, v.expect(403, parent.Secret, "POST /api/tokens", body).problem.Detail, why)
		}
		equal(t, "mints", r.count("Mint"), 1)
		child := mint(v, parent.Secret, `{"principal":"ci","scopes":["fleet:read"]}`)
		equal(t, "the child", []any{child.Roles, child.ExpiresAt, child.ParentID}, []any{parent.Roles, parent.ExpiresAt, parent.ID})
		v.expect(200, child.Secret, "GET /v1/nodes", "")
		v.expect(403, child.Secret, "POST /api/tokens", `{"principal":"ci","scopes":["fleet:read"]}`)
	}
}

func TestASitePermitToMintGivesNoMore(t *testing.T) {
	r := newRig(t, true, Token{Principal: "bare", Secret: "bare"})
	r.setPolicy(`permit (principal, action == Action::"access:MintToken", resource);`)
	v := r.tcp()
	v.expect(403, "viewer", "POST /api/tokens", `{"principal":"the-viewer","roles":["admin"]}`)
	v.expect(403, "bare", "POST /api/tokens", `{"principal":"bare","scopes":["audit:read"]}`)
	v.expect(403, mint(v, "viewer", `{"principal":"the-viewer","scopes":["audit:read"]}`).Secret, "GET /api/audit", "")
}

func TestAScopedTokenCannotGrantItsWayToMore(t *testing.T) {
	scopes := []api.Scope{api.ScopeRolesWrite, api.ScopeFleetRead}
	r := newRig(t, true,
		Token{Principal: "caf\u00e9", Secret: "only", Scopes: scopes},
		Token{Principal: "caf\u00e9", Secret: "both", Scopes: scopes, Roles: []api.Role{api.RoleAdmin}},
		Token{Principal: "all", Secret: "all", Scopes: api.Scopes()})
	v := r.tcp()
	for _, token := range []string{"only", "both"} {
		for body, why := range map[string]string{
			`{"principal":" cafe\u0301 ","role":"viewer"}`:              "itself a role",
			`{"principal":"unix:me","role":"admin"}`:                    "an admin with no scopes",
			`{"principal":"other","role":"reporter"}`:                   "fleet:report",
			`{"principal":"other","role":"operator"}`:                   "fleet:operate",
			`{"principal":"other","role":"auditor"}`:                    "roles:read",
			`{"principal":"other","role":"approver","marketplace":"a"}`: "marketplaces:sync",
		} {
			contains(t, v.expect(403, token, "POST /api/roles", body).problem.Detail, why)
		}
	}
	v.expect(403, "all", "POST /api/roles", `{"principal":"other","role":"admin"}`)
	equal(t, "writes", r.written(), nil)
	v.expect(201, "only", "POST /api/roles", `{"principal":"other","role":"viewer"}`)
	v.expect(201, "all", "POST /api/roles", `{"principal":"other","role":"auditor"}`)
	for _, widened := range []string{
		`permit (principal in Role::"viewer", action, resource == Reconciler::"certs");`,
		`permit (principal, action, resource) when { principal["roles"].contains("viewer") };`,
	} {
		r.setPolicy(widened)
		v.expect(403, "only", "POST /api/roles", `{"principal":"other","role":"viewer"}`)
	}
}

func TestAStreamEndsWhenItsAccessChanges(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"expired":       func(*rig) { advance(time.Minute) },
		"revoked":       func(r *rig) { r.change(func() { clear(r.minted) }) },
		"grant is gone": func(r *rig) { r.change(func() { r.grants = nil }) },
		"fewer details": func(r *rig) { r.change(func() { r.grants[0].Role = api.RoleViewer }) },
		"now forbidden": func(r *rig) { r.setPolicy(`forbid (principal, action == Action::"estate:ReadEstate", resource);`) },
	} {
		onFakeClock(t, func(t *testing.T, r *rig, v visitor) {
			r.change(func() { r.grants = []api.Grant{{Principal: "p", Role: api.RoleAuditor}} })
			token := mint(v, "admin", `{"principal":"p","expiresInSeconds":70}`)
			resp, err := v.client.Do(newRequest(token.Secret, "GET /v1/watch", ""))
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			seen := make(chan []byte, 1)
			go func(stream io.Reader) { text, _ := io.ReadAll(stream); seen <- text }(resp.Body)
			advance(10 * time.Second)
			equal(t, name+": ended early", len(seen), 0)
			change(r)
			advance(api.WatchHeartbeat)
			if len(seen) == 0 {
				t.Fatalf("%s: the stream is still open", name)
			}
			contains(t, string(<-seen), "private-hook")
		})
	}
}
