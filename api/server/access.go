package server

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/api"
)

// A permission is what a route asks of its caller. The zero one admits admins only.
type permission struct {
	// public routes do not even ask who is calling.
	public bool
	// roles are those that suffice besides admin.
	roles []api.Role
	scope api.Scope
}

var (
	public          = permission{public: true}
	readFleet       = permission{scope: api.ScopeFleetRead, roles: []api.Role{api.RoleViewer, api.RoleReporter, api.RoleOperator, api.RoleAuditor, api.RoleApprover}}
	reportFleet     = permission{scope: api.ScopeFleetReport, roles: []api.Role{api.RoleReporter, api.RoleOperator}}
	operateFleet    = permission{scope: api.ScopeFleetOperate, roles: []api.Role{api.RoleOperator}}
	readEstate      = permission{scope: api.ScopeEstateRead, roles: []api.Role{api.RoleAuditor}}
	reconcileEstate = permission{scope: api.ScopeEstateReconcile}
	readAudit       = permission{scope: api.ScopeAuditRead, roles: []api.Role{api.RoleAuditor}}
)

// caller is who made a request.
type caller struct {
	principal string
	roles     []api.Role
	scopes    []api.Scope
}

// authorize makes every access decision. It returns nil or a 403 that names
// all that the caller lacks.
func authorize(who caller, needs permission) error {
	var lacks []string
	enough := slices.Concat(needs.roles, []api.Role{api.RoleAdmin})
	hasRole := slices.ContainsFunc(who.roles, func(role api.Role) bool { return slices.Contains(enough, role) })
	onlyScopes := len(who.roles) == 0 && len(who.scopes) > 0
	if !hasRole && !onlyScopes {
		lacks = append(lacks, "the role "+oneOf(enough))
	}
	if len(who.scopes) > 0 && !slices.Contains(who.scopes, needs.scope) {
		lacks = append(lacks, "the scope "+string(needs.scope))
	}
	if len(lacks) == 0 {
		return nil
	}
	return api.NewProblem(api.CodeForbidden, fmt.Sprintf("%s needs %s for this", who.principal, strings.Join(lacks, ", and ")))
}
