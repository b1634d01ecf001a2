package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/api"
	"github.com/muster/muster/e2e/terminal"
)

// wantNothingLeft looks for files in the demo's temporary folder, and for
// processes whose arguments name it.
func wantNothingLeft(t *testing.T, tmp string) {
	t.Helper()
	if files, _ := os.ReadDir(tmp); len(files) > 0 {
		t.Errorf("the demo left %v", files)
	}
	if processes, _ := run(t, "ps", "-A", "-ww", "-o", "args"); strings.Contains(processes, tmp) || !strings.Contains(processes, "ps -A") {
		t.Errorf("the demo left a process:\n%s", processes)
	}
}

func TestTheDemoWithoutATerminal(t *testing.T) {
	t.Parallel()
	tmp := shortTempDir(t)
	out, code := run(t, "env", "TMPDIR="+tmp, agentBin, "demo")
	if code != 0 {
		t.Errorf("exit code %d", code)
	}
	wantText(t, out, "curl -H", "restoring", "repaired the drift", "has taken over backup", "converged·stale", "compliance/auditor/-", "status.html: No such file")
	wantNothingLeft(t, tmp)
}

// The terminal here never answers a query, like a serial line.
func TestTheDemoInTheConsole(t *testing.T) {
	t.Parallel()
	tmp := shortTempDir(t)
	cmd := exec.Command(agentBin, "demo")
	cmd.Env = environment("TMPDIR="+tmp, "TERM=xterm-256color")
	term := terminal.Start(t, cmd, 80, 24)
	term.Patience = patience
	screen := term.AwaitText("The end.", "4/5 nodes", "site-pages failed", "estate degraded", "2 drifted", "stale", api.PathFleet)

	// The curl line on the screen works as it stands.
	curl := regexp.MustCompile(`Bearer (\w+)' \\\s+http://([\d.:]+)(\S+)`).FindStringSubmatch(screen.String())
	if curl == nil {
		t.Fatalf("no curl command on:\n%s", screen)
	}
	agent := &node{t: t, api: curl[2]}
	wantText(t, agent.want(http.StatusOK, curl[1], "GET", curl[3], "").body, "site-pages")
	agent.want(http.StatusUnauthorized, "", "GET", curl[3], "")

	term.Type("2")
	term.AwaitText("n5", "alive", "failed")
	term.Type("3")
	term.AwaitText("compliance", "missing", "siem", "changed")
	term.Type("q")
	if code := term.Wait(); code != 0 || !term.Screen().Restored {
		t.Errorf("exit code %d, and the terminal is left as:\n%s", code, term.Screen())
	}
	wantNothingLeft(t, tmp)
}

func TestTheConsoleOutlivesItsAgent(t *testing.T) {
	t.Parallel()
	n := startCluster(t, 1, "reconcilers: [{name: certs, interval: 1s, check: 'true'}]").nodes[0]
	cmd := exec.Command(musterBin, "--addr", n.socket())
	cmd.Env = environment("TERM=xterm-256color")
	term := terminal.Start(t, cmd, 80, 24)
	green := func(s terminal.Screen) bool {
		return s.Has("certs converged") && strings.Contains(s.Green, "converged")
	}
	term.Await("green", green)
	n.kill()
	term.Await("the data, with no green", func(s terminal.Screen) bool { return s.Has("certs") && s.Green == "" })
	n.start()
	term.Await("green again", green)
}
