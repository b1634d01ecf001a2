package estate

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/api"
)

func failure[T any](_ T, err error) error { return err }

func TestCreatingByHandStoresWhatADeclarationWould(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	n := s.node("n1", sample)
	must(n.CreateMarketplace(ctx, "dana", api.Marketplace{Name: "corp", URL: "https://git.example/corp.git", SyncMode: "Scheduled"}))
	must(n.CreateGrant(ctx, "dana", api.Grant{Principal: "alice@example.com", Role: "APPROVER", Marketplace: "corp"}))
	must(n.CreateGrant(ctx, "dana", api.Grant{Principal: "bob", Role: api.RoleAuditor}))
	must(n.CreateWebhook(ctx, "dana", api.Webhook{
		Name: "ci-bot", URL: "https://ci.example/hook", Secret: planted + "\n", Events: []string{"role-granted", "Health-Changed", "role-granted"},
	}))
	must(n.CreateAuditSink(ctx, "dana", api.AuditSink{Name: "siem", URL: "https://siem.example/in", Secret: planted + "-siem"}))
	if report := n.start(); report.Unchanged != 5 {
		t.Errorf("got %v", entryLines(report))
	}
	declared := newStore(t)
	declared.node("n1", sample).start()
	wantLines(t, s.ledger(0), strings.Split(strings.ReplaceAll(strings.Join(declared.ledger(0), "\n"), api.PrincipalReconciler, "dana"), "\n")...)
	byPrincipal := GrantsByPrincipal(must(s.Read(ctx, GrantsBucket, 0)))
	if got := byPrincipal["bob"]; len(byPrincipal) != 2 || len(got) != 1 || got[0].Name != "bob/auditor/-" {
		t.Errorf("got %v", byPrincipal)
	}
}

func TestABadObjectIsRefusedByField(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	n := s.node("n1", "")
	const url = "https://a.example"
	hook := func(url, secret string, events ...string) error {
		return failure(n.CreateWebhook(ctx, "dana", api.Webhook{Name: "a", URL: url, Secret: secret, Events: events}))
	}
	sink := func(size int, after uint64) error {
		return failure(n.CreateAuditSink(ctx, "dana", api.AuditSink{Name: "a", URL: url, Secret: planted, BatchSize: size, After: after}))
	}
	for want, err := range map[string]error{
		"secret references are expanded only in the declaration": hook(url, "${file:"+filepath.Join(n.dir, "siem.key")+"}"),
		"secret references are":                                  hook(url, "${CI_SECRET}"),
		"secret must be at least 16":                             hook(url, "planted"),
		"secret starts with whsec_":                              hook(url, "whsec_"+planted),
		"url must be an http or https URL":                       hook("ftp://"+planted, planted),
		`did you mean "node-failed"?`:                            hook(url, planted, "node-faild"),
		"batchSize must be from 1 to 10000":                      sink(10_001, 0),
		"after must be a ledger id":                              sink(0, math.MaxUint64),
		`syncMode "daily" is not known`:                          failure(n.CreateMarketplace(ctx, "dana", api.Marketplace{Name: "a", URL: url, SyncMode: "daily"})),
		`marketplace there is no marketplace`:                    failure(n.CreateGrant(ctx, "dana", api.Grant{Principal: "a", Role: api.RoleApprover, Marketplace: "a"})),
	} {
		p, ok := errors.AsType[*api.Problem](err)
		if !ok || p.Code != api.CodeInvalidInput || !strings.Contains(p.Error(), want) || strings.Contains(p.Error(), "planted") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	wantLines(t, append(s.objects(), s.ledger(0)...))
}

func TestADeletedObjectIsDriftUntilTheNextRun(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	n := s.node("n1", sample)
	n.start()
	wantProblem(t, failure(n.CreateGrant(ctx, "dana", api.Grant{Principal: "bob", Role: api.RoleAuditor})), api.CodeConflict, "already exists")
	wantProblem(t, n.Delete(ctx, "dana", api.ObjectMarketplace, "corp"), api.CodeConflict, "first revoke alice@example.com/approver/corp")
	wantProblem(t, n.Delete(ctx, "dana", api.ObjectWebhook, "siem"), api.CodeNotFound, `no webhook named "siem"`)
	for _, o := range []id{
		{api.ObjectGrant, "alice@example.com/approver/corp"}, {api.ObjectMarketplace, "corp"}, {api.ObjectWebhook, "ci-bot"}, {api.ObjectAuditSink, "siem"},
	} {
		if err := n.Delete(ctx, "dana", o.kind, o.name); err != nil {
			t.Fatal(err)
		}
	}
	wantLines(t, s.ledger(5), "dana role-revoked name=alice@example.com/approver/corp", "dana marketplace-removed name=corp",
		"dana webhook-subscriber-deleted name=ci-bot", "dana audit-sink-deleted name=siem")
	if missing, created := must(n.Drift(ctx)).Missing, n.trigger().Created; missing != 4 || created != 4 {
		t.Errorf("%d were missing and %d created, want 4", missing, created)
	}
}

func TestAMaskedURLKeepsOnlyItsHostAndShape(t *testing.T) {
	for url, want := range map[string]string{
		"https://a.example":                       "https://a.example",
		"http://[::1]:8080/":                      "http://[::1]:8080/",
		"https://hooks.example/services/T0/k%2Fy": "https://hooks.example/***/***/***",
		"https://token@a.example/r.git?key#more":  "https://***@a.example/***?***",
	} {
		wantLines(t, []string{maskURL(url)}, want)
	}
}

func TestADeclaredSecretMustGiveAKey(t *testing.T) {
	s := newStore(t)
	t.Setenv("CI_SECRET", "whsec_"+planted)
	wantLines(t, entryLines(s.node("n1", sample).start())[3:4], "webhook ci-bot failed: line 7: secret: ${CI_SECRET} "+errEncodedKey.Error())
}

func TestAWebhookCanAskForEveryLedgerEvent(t *testing.T) {
	var source []byte
	for _, file := range must(filepath.Glob("../../../api/*.go")) {
		source = append(source, must(os.ReadFile(file))...)
	}
	found := regexp.MustCompile(`LedgerEvent = "(.+)"`).FindAllSubmatch(source, -1)
	if len(found) == 0 {
		t.Fatal("found no events in package api")
	}
	for _, match := range found {
		if checkEvents([]event{event(match[1])}) != nil {
			t.Errorf("add %s to events", match[1])
		}
	}
}
