package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"

	"github.com/muster/muster/api"
)

// A decision is Cedar's answer to one request.
type decision struct {
	allowed bool
	// forbid is the site's first forbid that matched or, if broken, could not be
	// evaluated.
	forbid *cedar.Position
	broken bool
	// why is the annotation of a built-in forbid that matched, if it has one.
	why string
}

// decide makes every access decision. Cedar skips a statement that it cannot
// evaluate; here such a forbid denies.
func (p *Policy) decide(who caller, a action, resource string) decision {
	if _, known := actions[a]; !known {
		return decision{}
	}
	entities, request := cedarRequest(who, a, resource)
	verdict, why := cedar.Authorize(p.statements, entities, request)
	d := decision{allowed: verdict == cedar.Allow}
	for _, reason := range why.Reasons {
		d.note(p.statements[reason.PolicyID], false)
	}
	for _, failure := range why.Errors {
		d.note(p.statements[failure.PolicyID], true)
	}
	return d
}

func (d *decision) note(statement *cedar.Policy, broken bool) {
	if statement.Effect() != cedar.Forbid {
		return
	}
	d.allowed = false
	switch at := statement.Position(); {
	case at.Filename == builtinName:
		d.why = cmp.Or(d.why, string(statement.Annotations()["why"]))
	case d.forbid == nil || at.Line < d.forbid.Line:
		d.forbid, d.broken = &at, broken
	}
}

func (p *Policy) allows(who caller, a action, resource string) bool {
	return p.decide(who, a, resource).allowed
}

// authorize returns nil, or a 403 that says why not.
func (p *Policy) authorize(who caller, a action, resource string) error {
	d := p.decide(who, a, resource)
	switch {
	case d.allowed:
		return nil
	case d.broken:
		return forbidden("the site policy's forbid on line %d could not be evaluated, so %s is refused %s", d.forbid.Line, who.principal, a)
	case d.forbid != nil:
		return forbidden("the site policy, on line %d, forbids %s to %s", d.forbid.Line, a, who.principal)
	case actions[a].scope == "":
		return forbidden("this route has no action, so nobody may call it")
	}
	needs := strings.Join(p.lacks(who, a, resource), ", and ")
	if d.why != "" {
		return forbidden("%s needs %s for this, because %s", who.principal, needs, d.why)
	}
	return forbidden("%s needs %s for this", who.principal, needs)
}

func (p *Policy) lacks(who caller, a action, resource string) []string {
	var lacks []string
	if scope := actions[a].scope; len(who.scopes) > 0 && !slices.Contains(who.scopes, scope) {
		lacks = append(lacks, "the scope "+string(scope))
		who.scopes = []api.Scope{scope}
	}
	if !p.allows(who, a, resource) {
		lacks = slices.Insert(lacks, 0, "the role "+oneOf(rolesFor(a, resource)))
	}
	return lacks
}

// rolesFor asks the built-in policy which roles would do.
func rolesFor(a action, resource string) []string {
	var roles []string
	for _, role := range api.Roles() {
		if builtinPolicy().allows(caller{roles: []api.Role{role}}, a, resource) {
			roles = append(roles, string(role))
		} else if builtinPolicy().allows(caller{}.with(api.Grant{Role: role, Marketplace: resource}), a, resource) {
			roles = append(roles, fmt.Sprintf("%s of %q", role, clip(resource)))
		}
	}
	return roles
}

func forbidden(format string, args ...any) error {
	return api.NewProblem(api.CodeForbidden, fmt.Sprintf(format, args...))
}

func cedarRequest(who caller, a action, name string) (cedar.EntityMap, cedar.Request) {
	if actions[a].on == onFleet {
		name = theFleet
	}
	user := userEntity(who)
	resource := cedar.Entity{UID: uid(actions[a].on, name), Attributes: cedar.NewRecord(cedar.RecordMap{"name": cedar.String(name)})}
	return cedar.EntityMap{user.UID: user, resource.UID: resource}, cedar.Request{
		Principal: user.UID, Action: uid(typeAction, a), Resource: resource.UID,
		Context: cedar.NewRecord(cedar.RecordMap{"scope": cedar.String(actions[a].scope), "via": cedar.String(who.via)}),
	}
}

func userEntity(who caller) cedar.Entity {
	var roles []cedar.EntityUID
	for _, role := range who.roles {
		roles = append(roles, uid(typeRole, role))
	}
	var approves []cedar.Value
	for _, marketplace := range who.approves {
		approves = append(approves, uid(onMarketplace, marketplace))
	}
	return cedar.Entity{
		UID: uid(typeUser, who.principal), Parents: cedar.NewEntityUIDSet(roles...),
		Attributes: cedar.NewRecord(cedar.RecordMap{
			"name": cedar.String(who.principal), "roles": stringSet(who.roles), "scopes": stringSet(who.scopes), "approves": cedar.NewSet(approves...),
		}),
	}
}

func uid[T ~string](kind cedar.EntityType, name T) cedar.EntityUID {
	return cedar.NewEntityUID(kind, cedar.String(name))
}

func stringSet[T ~string](words []T) cedar.Set {
	values := make([]cedar.Value, len(words))
	for i, word := range words {
		values[i] = cedar.String(word)
	}
	return cedar.NewSet(values...)
}
