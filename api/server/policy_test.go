package server

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/api"
)

func (r *rig) setPolicy(text string) {
	r.server.SetAccess(Access{Enforce: true, Tokens: r.tokens, Policy: must(ParsePolicy("site.cedar", []byte(text)))})
}

func TestASitesPermitsAndForbids(t *testing.T) {
	r := newRig(t, true)
	v, socket := r.tcp(), r.socket()
	r.setPolicy(`// A comment; with a "quote.
permit (principal, action == Action::"observability:RunReconciler", resource) when { resource.name like "cert*" };
forbid (principal, action == Action::"observability:PauseReconciler", resource == Reconciler::"a;b//c");
forbid (principal, action == Action::"access:ListTokens", resource) unless { context.via == "socket" };
forbid (principal, action == Action::"audit:ReadLedger", resource) when { 9223372036854775807 + 1 < 0 };
permit (principal, action == Action::"estate:ReadEstate", resource) when { 9223372036854775807 + 1 > 0 };
`)
	v.expect(204, "viewer", "POST "+certs+"/run", "")
	v.expect(403, "viewer", "POST "+api.PathReconcilers+"/backup/run", "")
	equal(t, "a permit beyond a scope", v.expect(403, "fleet:read", "POST "+certs+"/run", "").problem.Detail, "a-machine needs the scope fleet:operate for this")
	equal(t, "a forbid", v.expect(403, "admin", "POST "+api.PathReconcilers+"/%61;b%2F%2Fc/pause", `{"reason":"r"}`).problem.Detail,
		"the site policy, on line 3, forbids observability:PauseReconciler to the-admin")
	v.expect(200, "admin", "POST "+certs+"/pause", `{"reason":"r"}`)
	v.expect(403, "admin", "GET /api/tokens", "")
	socket.expect(200, "", "GET /api/tokens", "")
	contains(t, v.expect(403, "admin", "GET /api/audit", "").problem.Detail, "line 5 could not be evaluated")
	v.expect(403, "viewer", "GET /api/estate", "")
	v.expect(200, "auditor", "GET /api/estate", "")

	r.server.SetAccess(Access{Enforce: true, Tokens: []Token{{Principal: "p", Secret: "new", Roles: []api.Role{api.RoleAdmin}}}})
	v.expect(401, "admin", "GET /api/audit", "")
	v.expect(200, "new", "GET /api/audit", "")
}

const badPolicy = `permit (principal, action, resource);
permit (principal, action,
  resorce);
permit (principal in Role::"opertor",
  action == Action::"observability:ReadSubstrat", resource);
forbid (principal, action in [Action::"observability:RunReconciler",
  Action::"observability:ReadSubstrate"], resource is Reconciler);
forbid (principal, action, resource) when { principal.team == "a" };
forbid (principal, action, resource) when { action == Action::"no:Such" };
forbid (principal, action, resource == Fleet::"prod");
forbid (principal == Usr::"a", action, resource);
forbid (principal == Node::"a", action, resource);
forbid (principal, action, resource)
`

func TestABadPolicyListsEveryFinding(t *testing.T) {
	v := newRig(t, true).tcp()
	for _, text := range []string{badPolicy, "\ufeff" + strings.ReplaceAll(badPolicy, "\n", "\r\n")} {
		var got []string
		for _, issue := range v.expect(400, "admin", "POST /api/policy/validate", text).problem.Issues {
			got = append(got, fmt.Sprintf("%d %s %s %s", issue.Statement, issue.Code, issue.Action, issue.Detail))
		}
		want := []string{
			`1 INVALID_DOCUMENT  policy:3: this is not valid Cedar: got resorce want resource`,
			`2 INVALID_DOCUMENT  policy:4: a role must be viewer,`,
			`2 UNKNOWN_ACTION observability:ReadSubstrat policy:5: there is no action "observability:ReadSubstrat"; did you mean "observability:ReadSubstrate"?`,
			`3 ACTION_NOT_APPLICABLE observability:ReadSubstrate policy:7: the resource of observability:ReadSubstrate is of type Fleet, never Reconciler`,
			"4 INVALID_DOCUMENT  policy:8: attribute `team`",
			`5 UNKNOWN_ACTION no:Such policy:9:`,
			`6 INVALID_DOCUMENT  policy:10: the only Fleet is Fleet::"fleet"`,
			"7 INVALID_DOCUMENT  policy:11: unrecognized entity type `Usr`",
			`8 ACTION_NOT_APPLICABLE  policy:12:`,
			`9 INVALID_DOCUMENT  policy:13: this is not valid Cedar`,
		}
		if len(got) != len(want) {
			t.Fatalf("got\n%s", strings.Join(got, "\n"))
		}
		for i := range want {
			contains(t, got[i], want[i])
		}
	}
}

func TestPolicyLimitsAndOddText(t *testing.T) {
	const all = "permit (principal, action, resource)"
	for text, want := range map[string]string{
		strings.Repeat(" ", maxPolicy+1):                               "p:1: the document is larger than the limit of 256 KiB",
		strings.Repeat(all+";", maxStatements+1):                       "more than the limit of 1000 statements",
		all + " when {" + strings.Repeat("(", 1<<17):                   "longer than the limit of 16 KiB",
		"\n\n" + all + " when { \"open };":                             "p:3: this is not valid Cedar",
		all + ";\n/* open\n" + "forbid (principal, action, resource);": "not valid Cedar",
		"\x1b[2J;": "p:1: this is not valid Cedar",
	} {
		_, err := ParsePolicy("p", []byte(text))
		contains(t, fmt.Sprint(err), want)
		equal(t, "has an escape", strings.Contains(fmt.Sprint(err), "\x1b"), false)
	}
}

func TestTheManualsPoliciesAreValid(t *testing.T) {
	examples := regexp.MustCompile("(?s)```cedar\n(.*?)```").FindAllSubmatch(must(os.ReadFile("../../docs/access.md")), -1)
	equal(t, "has examples", len(examples) > 0, true)
	for _, example := range examples {
		_, err := ParsePolicy("example", example[1])
		equal(t, "error", err, nil)
	}
}

func TestOnlyAnAdminPausesABuiltInReconciler(t *testing.T) {
	r := newRig(t, true)
	v := r.tcp()
	r.setPolicy(`permit (principal in Role::"operator", action, resource);`)
	const pager, reason = "POST " + api.PathReconcilers + "/muster-webhooks", `{"reason":"r"}`
	for _, token := range []string{"operator", "fleet:operate"} {
		contains(t, v.expect(403, token, pager+"/pause", reason).problem.Detail, "needs the role admin for this, because", "stop paging")
		v.expect(204, token, pager+"/resume", "")
		v.expect(200, token, "POST "+certs+"/pause", reason)
	}
	v.expect(200, "admin", pager+"/pause", reason)
}
