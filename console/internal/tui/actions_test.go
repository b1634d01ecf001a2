package tui

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/muster/muster/api"
	"github.com/muster/muster/api/client"
	"github.com/muster/muster/console/internal/agenttest"
)

// changed wants exactly these requests that are not reads.
func (r *rig) changed(want ...string) *rig {
	r.Helper()
	got := slices.DeleteFunc(r.agent.Requests(), func(request string) bool { return strings.HasPrefix(request, "GET") })
	if !slices.Equal(got, want) {
		r.Fatalf("sent %q, want %q, on\n%s", got, want, r.screen())
	}
	return r
}

// actionable is Incident with gc paused and a lost node that is no voter.
func actionable() client.View {
	view := agenttest.Incident()
	view.Items[3].Pause = &api.Pause{By: "unix:bob", Reason: "disk swap", At: agenttest.Clock}
	view.Nodes[0].Voter = false
	return view
}

const post = "POST " + api.PathReconcilers

var actions = []struct{ keys, question, request, outcome string }{
	{"r", "Run cert-sync now", post + "/cert-sync/run", "cert-sync is due now"},
	{"p CA enter 2h enter", "Reason CA For 2h", post + "/cert-sync/pause", "paused by unix:alice until 05:07:00Z: CA"},
	{"G u", "paused by unix:bob until it is resumed: disk swap", post + "/gc/resume", "gc is resumed"},
	{"j w", "Wait for tf-network", post + "/tf-network/wait", "converged in a new pass"},
	{"2 f", "Forget n1", "DELETE /v1/nodes/n1", "n1 and its rows are forgotten"},
	{"3 r", "ci-bot update webhook url, events", "POST " + api.PathEstateReconcile, "siem failed"},
}

func TestEveryActionAsksFirstAndShowsItsOutcome(t *testing.T) {
	pastedYes := tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("y"), Paste: true}
	for _, a := range actions {
		for _, no := range []string{"n", "esc"} {
			newRig(t).show(actionable()).press(a.keys).press(no).lacks("Press y").press("y").changed()
		}
		r := newRig(t).show(actionable()).press(a.keys).has(a.question, "Press y").press("enter").send(pastedYes).changed()
		r.press("yy").changed(a.request).has(a.outcome).press("enter").has("? help")

		r = newRig(t).show(actionable()).press(a.keys)
		r.agent.Refuse(strings.Fields(a.request)[1], api.NewProblem(api.CodeForbidden, "this needs the operator role"))
		r.press("y").has("this needs the operator role").lacks("Done", "may still")
	}
}

func TestReadOnlyOffersNothingAndWritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, a := range actions {
		r := newRig(t)
		r.model.ReadOnly = true
		r.show(actionable()).has("read-only", "o output").lacks("pause ", "run now", "save").
			press(a.keys).lacks("Press y").press("y s").changed().press("?").lacks("ticket")
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("wrote %v", files)
	}
}

func TestOldDataOffersNoAction(t *testing.T) {
	incident(t).send(lostMsg{errors.New("gone")}).lacks("run now").press("r y").changed()
}

func TestTheTargetCannotChangeUnderThePrompt(t *testing.T) {
	view := agenttest.Incident()
	view.Items = slices.Delete(view.Items, 1, 2)
	incident(t).press("r").show(view).has("Run cert-sync").press("y").changed(post + "/cert-sync/run")

	view = agenttest.Incident()
	view.Drift.Items[0].Fields = []string{"secret"}
	incident(t).press("3 r").show(view).has("url, events").press("y").has("the plan has changed").changed()

	view.Cluster.Name = "staging"
	incident(t).press("r").show(view).press("y").has("Nothing was done", "staging").changed()
}

func TestAPauseNeedsAReasonAndAReadableLength(t *testing.T) {
	r := incident(t).press("p enter").has("needs a reason").press("nyq enter soon enter").has(`"soon" is not a length`)
	r.send(tea.KeyMsg{Type: tea.KeyCtrlU}).press("enter").has("For no limit").press("y")
	if got := r.agent.Pauses(); !slices.Equal(got, []api.PauseRequest{{Reason: "nyq"}}) {
		t.Errorf("asked for %v", got)
	}
	for answer, want := range map[string]int64{
		"90s": 90, "1H 30m": 5400, "1.5d": 129600, "30": 0, "-1h": 0, "0s": 0, "1ms": 0, "9999999d": 0, "nand": 0,
	} {
		if got, err := pauseSeconds(answer); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: %d, %v", answer, got, err)
		}
	}
}

func TestAWaitCanBeGivenUp(t *testing.T) {
	r := incident(t).press("w")
	r.held = true
	waiting := r.press("y").has("Waiting for", "Now: cert-sync has been failing").cmd
	r.press("esc").do(waiting).has("You stopped waiting").lacks("Done", "may still")
}

func TestAnActionWithNoAnswerOwnsUpToNotKnowing(t *testing.T) {
	r := incident(t).press("r")
	r.held = true
	asking := r.press("y").cmd
	r.press("esc").do(asking).has("may still have taken effect")
}

func TestASummaryNeverOverwrites(t *testing.T) {
	t.Chdir(t.TempDir())
	const first, second = "muster-20190304-030700Z.txt", "muster-20190304-030700Z-2.txt"
	if err := os.WriteFile(first, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	path, _ := filepath.Abs(second)
	incident(t).resize(250, 24).press("s").has(path)
	if kept, _ := os.ReadFile(first); string(kept) != "mine" {
		t.Errorf("the first file now holds %q", kept)
	}
	saved, _ := os.ReadFile(second)
	for _, want := range []string{"prod via n2", "cert-sync has been failing", "wiki.example", agenttest.Cause, "node-failed"} {
		if !strings.Contains(string(saved), want) || strings.ContainsAny(string(saved), agenttest.Harmful) {
			t.Errorf("no %q, or not plain text:\n%s", want, saved)
		}
	}
}

func TestASummaryFallsBackToTheTemporaryFolder(t *testing.T) {
	removed, temp := t.TempDir(), t.TempDir()
	t.Chdir(removed)
	if err := os.Remove(removed); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", temp)
	incident(t).resize(250, 24).press("s").has(temp + "/muster-")
	t.Setenv("TMPDIR", removed)
	incident(t).press("s").has("nothing was saved")
}
