package api

// Role is a set of things that a caller may do.
type Role string

// The roles.
const (
	RoleViewer   Role = "viewer"
	RoleReporter Role = "reporter"
	RoleOperator Role = "operator"
	RoleAuditor  Role = "auditor"
	RoleApprover Role = "approver"
	RoleAdmin    Role = "admin"
)

// Roles lists every role.
func Roles() []Role {
	return []Role{RoleViewer, RoleReporter, RoleOperator, RoleAuditor, RoleApprover, RoleAdmin}
}

// Scope limits a token to some routes. No scope implies another.
type Scope string

// The scopes.
const (
	ScopeFleetRead       Scope = "fleet:read"
	ScopeFleetReport     Scope = "fleet:report"
	ScopeFleetOperate    Scope = "fleet:operate"
	ScopeEstateRead      Scope = "estate:read"
	ScopeEstateReconcile Scope = "estate:reconcile"
	ScopeAuditRead       Scope = "audit:read"
	ScopePassesRead      Scope = "passes:read"

	ScopeMarketplacesRead  Scope = "marketplaces:read"
	ScopeMarketplacesWrite Scope = "marketplaces:write"
	ScopeMarketplacesSync  Scope = "marketplaces:sync"
	ScopeRolesRead         Scope = "roles:read"
	ScopeRolesWrite        Scope = "roles:write"
	ScopeWebhooksRead      Scope = "webhooks:read"
	ScopeWebhooksWrite     Scope = "webhooks:write"
	ScopeSinksRead         Scope = "sinks:read"
	ScopeSinksWrite        Scope = "sinks:write"
	ScopeTokensRead        Scope = "tokens:read"
	ScopeTokensWrite       Scope = "tokens:write"
	ScopePolicyValidate    Scope = "policy:validate"
)

// Scopes lists every scope.
func Scopes() []Scope {
	return []Scope{
		ScopeFleetRead, ScopeFleetReport, ScopeFleetOperate,
		ScopeEstateRead, ScopeEstateReconcile, ScopeAuditRead, ScopePassesRead,
		ScopeMarketplacesRead, ScopeMarketplacesWrite, ScopeMarketplacesSync, ScopeRolesRead, ScopeRolesWrite,
		ScopeWebhooksRead, ScopeWebhooksWrite, ScopeSinksRead, ScopeSinksWrite, ScopeTokensRead, ScopeTokensWrite,
		ScopePolicyValidate,
	}
}
