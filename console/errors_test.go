package console

import (
	"strings"
	"testing"

	"github.com/muster/muster/console/internal/agenttest"
)

func TestAnErrorNamesTheProgramOnce(t *testing.T) {
	s := newShell(t, agenttest.Incident())
	s.run("pause certs", 1, "muster: pause needs --reason")
	s.run("--read-only token revoke 1", 1, "muster: token revoke is refused")
}

func TestErrorsKeepToTheLocale(t *testing.T) {
	s := newShell(t, agenttest.Incident())
	s.env["LANG"] = "C.UTF-8"
	s.run("token créer", 1, `"créer"`)
	s.env["LANG"] = "C"
	s.run("token créer", 1, `"creer"`)
}

func TestATokenWithNoRoleOrScopeComesWithAWarning(t *testing.T) {
	for answer, want := range map[string]bool{`"roles":[]`: true, `"roles":["viewer"]`: false, `"scopes":["fleet:read"]`: false} {
		s, _ := canned(t, 201, `{"principal":"ci","secret":"xyz",`+answer+`}`)
		for _, args := range []string{"token create ci", "token create ci --json"} {
			if said := s.run(args, 0, "xyz"); strings.Contains(said, "only what the grants of ci allow") != want {
				t.Errorf("%s, with %s: %s", args, answer, said)
			}
		}
	}
}
