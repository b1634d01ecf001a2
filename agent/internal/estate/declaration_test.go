package estate

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/agent/reconcile"
	"github.com/muster/muster/api"
)

func TestOtherSpellingsMeanTheSame(t *testing.T) {
	s := newStore(t)
	clean := s.node("n1", sample)
	clean.start()
	// Nodes of different releases compare digests, so this one must not change.
	if got, want := clean.Digest(), "5936a8ee1fc4c480"; got != want {
		t.Errorf("the digest is %s, want %s", got, want)
	}
	for name, text := range map[string]string{
		"BOM and CRLF":       "\uFEFF" + edited("\n", "\r\n"),
		"UTF-16":             "\xff\xfe" + strings.Join(strings.Split(sample, ""), "\x00") + "\x00",
		"capitals":           edited("approver", "APPROVER", "scheduled", "Scheduled", "role-granted", "Role-Granted"),
		"events in a string": edited("[health-changed, role-granted]", `"role-granted, health-changed,role-granted"`),
		"a default left out": edited(", batch-size: 500", ""),
		"merge keys":         "x-a: &a {role: auditor, principal: x}\n" + edited("role: auditor", "<<: *a"),
		"JSON, reordered": `{"grants":[{"role":"auditor","principal":"bob","marketplace":null},
			{"principal":"alice@example.com","role":"approver","marketplace":"corp"}],
			"audit-sinks":[{"name":"siem","url":"https:\/\/siem.example\/in","secret":"${file:siem.key}"}],
			"webhooks":[{"name":"ci-bot","url":"https://ci.example/hook","secret":"${CI_SECRET}","events":["role-granted","health-changed"]}],
			"marketplaces":[{"name":"corp","url":"https://git.example/corp.git","sync-mode":"scheduled"}]}`,
	} {
		n := s.node("n2", text)
		if report := n.start(); report.Unchanged != 5 || n.Digest() != clean.Digest() {
			t.Errorf("%s: digest %s, report %v", name, n.Digest(), entryLines(report))
		}
	}
}

func TestDigestCoversMeaningButNoSecret(t *testing.T) {
	s := newStore(t)
	digestOf := func(old, replacement string) string { return s.node("n1", edited(old, replacement)).Digest() }
	for _, old := range []string{"git.example", "bob", "ci-bot", "ci.example", "CI_SECRET", "siem.example", "siem.key", "500"} {
		if digestOf(old, old) == digestOf(old, old+"0") {
			t.Errorf("changing %s kept the digest", old)
		}
	}
	for _, path := range []string{"/v2/hook", "/hook/", "/hook?key=1"} {
		if digestOf("/hook", "/hook") == digestOf("/hook", path) {
			t.Errorf("the path %s kept the digest", path)
		}
	}
	for old, format := range map[string]string{
		"${CI_SECRET}": "%s", "https://": "https://user:%s@", "ci-bot": "https://user:%s@a",
		"/hook": "/services/%s", "/in": "/in?%s", "corp.git": "corp.git#%s",
	} {
		if digestOf(old, fmt.Sprintf(format, planted)) != digestOf(old, fmt.Sprintf(format, planted+"-2")) {
			t.Errorf("a secret in place of %s reached the digest", old)
		}
	}
	before := digestOf("bob", "bob")
	t.Setenv("CI_SECRET", planted+"-2")
	if digestOf("bob", "bob") != before {
		t.Error("a variable's value reached the digest")
	}
}

func TestABadEntryFailsAloneAndShowsNoSecret(t *testing.T) {
	const hook = `name: a, url: "https://u:` + planted + `@a.example", secret: "${CI_SECRET}"`
	with := func(old, replacement string) string { return "{" + strings.Replace(hook, old, replacement, 1) + "}" }
	t.Setenv("SHORT", "planted")
	for _, c := range []struct{ section, item, want string }{
		{"marketplaces", `{name: Corp, url: "https://a.example"}`, "marketplace Corp failed: line 2: name: use up to 128 lower-case"},
		{"marketplaces", `{name: "a\e[2J", url: "https://a.example"}`, "marketplace a<U+001B>[2J failed: line 2: name:"},
		{"marketplaces", `{url: "https://a.example"}`, "marketplace (line 2) failed: line 2: name: is required"},
		{"marketplaces", `{name: "https://u:planted@a.example"}`, "marketplace (line 2) failed"},
		{"marketplaces", `{name: a, url: "ssh://planted@a.example"}`, "line 2: url: must be an http or https URL"},
		{"marketplaces", `{name: a, url: "https://a.example", sync_mode: scheduled}`, `line 2: sync_mode: unknown key; did you mean "sync-mode"?`},
		{"marketplaces", `{name: a, url: "https://a.example", sync-mode: daily}`, `line 2: sync-mode: "daily" is not known`},
		{"marketplaces", "corp", `marketplace (line 2) failed: line 2: must be "key: value" pairs`},
		{"marketplaces", "", "marketplace (line 2) failed: line 2: is empty"},
		{"grants", "{principal: a, role: amdin}", `grant a/amdin/- failed: line 2: role: "amdin" is not known; did you mean "admin"?`},
		{"grants", "{principal: a}", "line 2: role: needs a value; use one of viewer,"},
		{"grants", "{role: admin}", "line 2: principal: is required"},
		{"grants", `{principal: "${WHO}", role: admin}`, "line 2: principal: references are expanded only in secret"},
		{"grants", "{principal: a, role: approver}", "line 2: marketplace: is required"},
		{"grants", "{principal: a, role: approver, marketplace: b}", `line 2: there is no marketplace "b"`},
		{"grants", "{principal: a, role: admin, marketplace: b}", "line 2: marketplace: only an approver has one"},
		{"grants", "{principal: a, role: viewer, role: admin}", "line 2: role: is already set on line 2"},
		{"webhooks", with("${CI_SECRET}", "${SHORT}"), "webhook a failed: " + badSecret},
		{"webhooks", with(`, secret: "${CI_SECRET}"`, ""), "webhook a failed: " + badSecret},
		{"webhooks", with(`secret: "${CI_SECRET}"`, "secret:"+planted), "line 2: secret: put a colon and a space"},
		{"webhooks", with("CI_SECRET", "MUSTER_TEST_NEVER_SET"), "line 2: secret: ${MUSTER_TEST_NEVER_SET} is not set"},
		{"webhooks", with("CI_SECRET", "file:absent"), "line 2: secret: ${file:absent} cannot be read"},
		{"webhooks", with("a.example", "a.example:port"), "line 2: url: must be an http or https URL"},
		{"webhooks", with("a.example", "a.example:80443"), "line 2: url: its port must be from 1 to 65535"},
		{"webhooks", with("a.example", "${HOST}"), "line 2: url: references are expanded only in secret"},
		{"webhooks", with("name: a", "name: a, events: [helth-changed, row-stale]"), `did you mean "health-changed"?; "row-stale" is not known`},
		{"audit-sinks", with("name: a", "name: a, batch-size: 0"), "line 2: batch-size: must be from 1 to 10000"},
		{"audit-sinks", with("name: a", "name: a, batch-size: 10001"), "line 2: batch-size: must be from 1 to 10000"},
		{"audit-sinks", with("name: a", "name: a, after: -1"), "line 2: after: must be a ledger id"},
	} {
		good := "{" + strings.Replace(hook, "name: a", "name: good", 1) + "}"
		switch c.section {
		case "grants":
			good = "{principal: good, role: viewer}"
		case "marketplaces":
			good = `{name: good, url: "https://u:` + planted + `@a.example"}`
		}
		s := newStore(t)
		n := s.node("n1", fmt.Sprintf("%s:\n- %s\n- %s\n", c.section, c.item, good))
		report := n.start()
		if report.Failed != 1 || report.Created != 1 || !strings.Contains(entryLines(report)[0], c.want) {
			t.Errorf("%s:\n got %v\nwant %s", c.item, entryLines(report), c.want)
		}
		shown := fmt.Sprint(string(must(json.Marshal(report))), s.ledger(0), n.driftLines(), Validate(n.opts.Path))
		if strings.Contains(shown, "planted") {
			t.Errorf("%s: a secret is shown in %s", c.item, shown)
		}
	}
}

func TestTheSecondOfTwoEntriesWithOneNameFails(t *testing.T) {
	n := newStore(t).node("n1", "grants:\n- {principal: \u00e9, role: admin}\n- {principal: e\u0301, role: ADMIN}\n")
	wantLines(t, entryLines(n.start()),
		"grant é/admin/- created",
		"grant é/admin/- failed: line 3: this grant is already declared on line 2; rename or remove one of the two")
}

func TestFaultsOfTheWholeFile(t *testing.T) {
	half := "[" + strings.Repeat("{},", maxEntries/2+1) + "]"
	for text, want := range map[string]string{
		"- name: a":                               `:1: must be "key: value" pairs`,
		"grants:\n  principal: a":                 ":1: grants: must be a list",
		"grants: []\ngrants: []":                  ":2: grants: is already set on line 1",
		"grants: " + half + "\nwebhooks: " + half: ":2: webhooks: takes the declaration over the limit of 20000 entries",
	} {
		n := newStore(t).node("n1", text)
		wantProblem(t, n.Startup(t.Context()), api.CodeInvalidDeclaration, want)
		if n.Digest() != "" {
			t.Errorf("%.30q has a digest", text)
		}
	}
}

func TestValidateListsEveryFault(t *testing.T) {
	n := newStore(t).node("n1", sample)
	t.Chdir(n.dir)
	if err := Validate("estate.yaml"); err != nil {
		t.Errorf("the sample has faults: %v", err)
	}
	n.declare(edited("auditor", "audtor", "CI_SECRET", "MUSTER_TEST_NEVER_SET", "audit-sinks", "auditSinks"))
	wantLines(t, strings.Split(fmt.Sprint(Validate("estate.yaml")), "\n"),
		`estate.yaml:5: grants[1].role: "audtor" is not known; did you mean "auditor"?`,
		"estate.yaml:7: webhooks[0].secret: ${MUSTER_TEST_NEVER_SET} is not set; add it to the agent's environment",
		`estate.yaml:8: auditSinks: unknown key; did you mean "audit-sinks"?`)
	wantLines(t, []string{fmt.Sprint(Validate("absent.yaml"))}, "absent.yaml: cannot read the file: no such file or directory")
}

func TestSecretEnvOutlastsEditsAndTypos(t *testing.T) {
	s := newStore(t)
	n := s.node("n1", sample)
	wantLines(t, n.SecretEnv(), "CI_SECRET")
	n.declare(edited("CI_SECRET", "NEXT"))
	must(n.Reconcile(t.Context(), reconcile.Pass{}))
	wantLines(t, n.SecretEnv(), "CI_SECRET", "NEXT")

	for _, text := range []string{edited("secret:", "secrte:"), sample + "# path: ${PATH}\n[ # home: ${HOME}"} {
		wantLines(t, s.node("n2", text).SecretEnv(), "CI_SECRET")
	}
}
