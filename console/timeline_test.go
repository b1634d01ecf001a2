package console

import (
	"strings"
	"testing"
	"unicode"

	"github.com/muster/muster/api"
	"github.com/muster/muster/console/internal/agenttest"
)

func TestEvents(t *testing.T) {
	s := newShell(t, agenttest.Incident())
	s.run("events", 0, "2019-03-04 02:52:00Z node-failed n1 failed", "leader n1 → n3", "converged → failed on n3: exit 1")
	s.run("events --after 4", 0, "No event has an id above 4")
	s.run("events --limit 0", 1, "--limit must be at least 1")
	sameJSON(t, s.run("events --json --limit 2", 0), api.List[api.Event]{Items: agenttest.IncidentRecords().Events[2:]})
}

func TestPasses(t *testing.T) {
	s := newShell(t, agenttest.Incident())
	out := s.run("passes cert-sync", 0, "3 bad passes in a row. Last good pass: 16m ago on n1",
		"n3 ▂▂▂▇▆▇ 6 passes, 3 failed; 900ms to 6.2s", "n1 has failed", "14 certificates are current")
	if one, all := strings.Count(out, agenttest.Cause), strings.Count(s.run("passes cert-sync --all", 0), agenttest.Cause); one != 1 || all != 3 {
		t.Errorf("printed %d outputs, and %d with --all", one, all)
	}
	history := agenttest.IncidentRecords().Passes["cert-sync"]
	sameJSON(t, s.run("passes cert-sync --node n3 --json", 0), api.List[api.NodePasses]{Items: history[:1]})
	s.run("passes disk", 0, "No pass is on record")
	s.agent.Refuse(api.PathWatch, api.NewProblem(api.CodeForbidden, "this needs fleet:read"))
	s.run("passes cert-sync", 0, agenttest.Cause)
}

func TestEventsAndOutputArePrintedHarmlessly(t *testing.T) {
	s := newShell(t, agenttest.Incident())
	s.agent.Keep(agenttest.PoisonedRecords(true))
	for _, args := range []string{"events", "events --json", "passes cert-sync --all", "passes cert-sync --json"} {
		if out := s.run(args, 0, "owned"); strings.ContainsAny(out, agenttest.Harmful) || strings.Contains(out, "\nforged") {
			t.Errorf("%s printed %q", args, out)
		}
	}
}

func beyondASCII(r rune) bool { return r > unicode.MaxASCII }

func TestPlainCommandsKeepToTheLocale(t *testing.T) {
	view := agenttest.Incident()
	view.Items[1].Message = "証明書 🔒"
	s := newShell(t, view)
	s.env["LANG"] = "en_GB.UTF-8"
	for locale, ascii := range map[string]bool{"": false, "de_DE.utf8": false, "C": true, "en_US.ISO-8859-1": true} {
		s.env["LC_ALL"] = locale
		for args, code := range map[string]int{"status": 2, "status --json": 2, "nodes": 0, "events": 0, "passes cert-sync": 0} {
			if out := s.run(args, code); strings.ContainsFunc(out, beyondASCII) == ascii {
				t.Errorf("LC_ALL=%s muster %s:\n%s", locale, args, out)
			}
		}
		sameJSON(t, s.run("status cert-sync --json", 2), view.Items[1])
	}
}
