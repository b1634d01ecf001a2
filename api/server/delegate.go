package server

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/muster/muster/api"
)

const defaultLifetime = 90 * 24 * time.Hour

// unlimited is true of an admin with no scopes. Anyone else who may mint or
// grant must not come out of it with more than they had.
func (c caller) unlimited() bool {
	return len(c.scopes) == 0 && slices.Contains(c.roles, api.RoleAdmin)
}

// tokenFor returns the token that a request comes to, if who may mint it.
func tokenFor(who caller, asked api.TokenRequest, now time.Time) (api.Token, error) {
	token := api.Token{
		Principal: asked.Principal, Description: asked.Description, Roles: asked.Roles, Scopes: asked.Scopes,
		CreatedBy: who.principal, CreatedAt: now, ExpiresAt: now.Add(defaultLifetime),
	}
	if asked.ExpiresInSeconds > 0 {
		token.ExpiresAt = now.Add(time.Duration(asked.ExpiresInSeconds) * time.Second)
	}
	if who.unlimited() {
		return token, nil
	}
	token.ParentID = who.tokenID
	if token.Roles == nil {
		token.Roles = who.ownRoles
	}
	if asked.ExpiresInSeconds == 0 && who.tokenID != "" && who.expires.Before(token.ExpiresAt) {
		token.ExpiresAt = who.expires
	}
	return token, checkNarrower(who, token)
}

// checkNarrower keeps the principal and the roles, since another name brings
// other grants, and dropping either could escape a site's forbid.
func checkNarrower(who caller, token api.Token) error {
	const unless = "; only an admin with no scopes may do otherwise"
	switch {
	case token.Principal != who.principal:
		return forbidden("%s may mint tokens only for itself"+unless, who.principal)
	case !within(token.Roles, who.ownRoles) || !within(who.ownRoles, token.Roles):
		return forbidden("%s may mint tokens only with its own token's roles, so leave roles out"+unless, who.principal)
	case len(who.scopes) > 0 && (len(token.Scopes) == 0 || !within(token.Scopes, who.scopes)):
		return forbidden("%s may mint tokens only with one or more of its own scopes, %s"+unless, who.principal, oneOf(who.scopes))
	case len(who.scopes) == 0 && len(token.Scopes) > 0 && len(token.Roles) == 0:
		return forbidden("%s may not mint a token with only scopes, which its grants would not limit"+unless, who.principal)
	case who.tokenID != "" && token.ExpiresAt.After(who.expires):
		return forbidden("%s may not mint a token that outlives its own, which expires at %s"+unless, who.principal, who.expires.UTC().Format(time.RFC3339))
	}
	return nil
}

func within[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
}

// checkGrant assumes that who holds a token of the grantee, since nothing can
// show that it does not. So it may give only what it can already do.
func (p *Policy) checkGrant(who caller, grant api.Grant) error {
	switch {
	case who.unlimited():
		return nil
	case grant.Principal == who.principal:
		return forbidden("%s may not grant itself a role; that needs an admin with no scopes", who.principal)
	case grant.Role == api.RoleAdmin || p.widens(grant.Role):
		return forbidden("granting %s needs an admin with no scopes", grant.Role)
	}
	grantee := caller{principal: grant.Principal}.with(grant)
	for _, a := range slices.Sorted(maps.Keys(actions)) {
		if builtinPolicy().allows(grantee, a, grant.Marketplace) && !p.allows(who, a, grant.Marketplace) {
			return forbidden("%s may not grant %s, which allows %s (the scope %s), because it may not do that itself",
				who.principal, grant.Role, a, actions[a].scope)
		}
	}
	return nil
}

// widens reports whether a site's permit may depend on the role, so that the
// built-in policy does not tell all that it allows.
func (p *Policy) widens(role api.Role) bool {
	for _, statement := range p.statements {
		if statement.Effect() != cedar.Permit || statement.Position().Filename == builtinName {
			continue
		}
		text := string(statement.MarshalCedar())
		if slices.Contains(entitiesOf((*ast.Policy)(statement.AST())), uid(typeRole, role)) ||
			strings.Contains(text, ".roles") || strings.Contains(text, ".approves") {
			return true
		}
	}
	return false
}
