package e2e

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/api"
	"github.com/muster/muster/e2e/terminal"
)

func (n *node) wantMuster(code int, args string, texts ...string) {
	n.t.Helper()
	out, got := n.muster(strings.Fields(args)...)
	if got != code {
		n.t.Errorf("muster %s: exit %d, want %d:\n%s", args, got, code, out)
	}
	wantText(n.t, strings.Join(strings.Fields(out), " "), texts...)
}

func TestAnOperatorAbortsAndRetriesAnUpgrade(t *testing.T) {
	t.Parallel()
	n := startNetwork(t, 1, 3, 600)
	agent := n.nodes[0]
	agent.wantMuster(0, "networks", "luxnet Running", "3/3 v1")
	agent.wantMuster(1, "networks abort luxnet", "409", "no upgrade under way")
	agent.wantMuster(1, "networks retry nosuch", "404")

	n.want("v2-bad")
	n.await(api.HealthRestoring, "at the ready gate")
	agent.wantMuster(0, "networks abort luxnet", "is aborted")
	agent.wantMuster(0, "networks luxnet", "[Degraded for", "stopped by unix:", "luxd-2 v2-bad", "luxd-1 v1 yes yes")

	cmd := exec.Command(musterBin, "--addr", agent.socket())
	cmd.Env = environment("TERM=xterm-256color")
	term := terminal.Start(t, cmd, 80, 24)
	term.Patience = patience
	term.AwaitText("network-luxnet degraded", "Press n for")
	for _, step := range [][2]string{
		{"n", "press r to retry"}, {"r", "Retry the upgrade of luxnet to v2-bad"}, {"y", "goes on"}, {"\r", "rolling: 0 of 3 done"},
	} {
		term.Type(step[0])
		term.AwaitText(step[1])
	}
	agent.wantMuster(0, "ledger", "network-upgrade-aborted network=luxnet version=v2-bad", "network-upgrade-retried")
}

func TestWithoutQuorumNoNetworkIsGreen(t *testing.T) {
	t.Parallel()
	n := startNetwork(t, 3, 2, 600)
	agent := n.nodes[0]
	agent.extra += open
	agent.reload()
	eventually(t, "the reload", func() error {
		a := agent.request("", "GET", api.PathNetworks, "")
		return unless(a.status == http.StatusOK && strings.Contains(a.body, "luxd-1"), a)
	})

	cmd := exec.Command(musterBin, "--addr", agent.socket())
	cmd.Env = environment("TERM=xterm-256color")
	term := terminal.Start(t, cmd, 80, 24)
	term.Patience = patience
	term.AwaitText("network-luxnet")
	term.Type("4")
	term.Await("green", func(s terminal.Screen) bool { return strings.Contains(s.Green, "[Running for") })

	n.nodes[1].kill()
	n.nodes[2].kill()
	term.Await("the last status, with no green", func(s terminal.Screen) bool {
		return s.Has("STALE", "luxd-1") && !strings.Contains(s.Green, "Running") && !strings.Contains(s.Green, "yes")
	})
	if code := agent.want(http.StatusServiceUnavailable, "", "GET", api.PathNetworks, "").problem.Code; code != api.CodeNoQuorum {
		t.Errorf("the code is %s", code)
	}
}

func TestAnAgentChecksAPolicyForMuster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "")
	const policy = "// upgrades\nforbid (principal, action == Action::\"network:AbortUpgrade\", resource);\n"
	c.write("good.cedar", policy)
	c.write("bad.cedar", strings.Replace(policy, "Abort", "Abrt", 1))
	c.nodes[0].wantMuster(0, "policy validate "+c.path("good.cedar"), "is a valid policy")
	c.nodes[0].wantMuster(1, "policy validate "+c.path("bad.cedar"), "bad.cedar:2: ", `did you mean "network:AbortUpgrade"`)
}
