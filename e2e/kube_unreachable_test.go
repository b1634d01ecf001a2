package e2e

import (
	"strings"
	"testing"

	"github.com/muster/muster/api"
)

func failedWith(text string) func(api.FleetEntry) bool {
	return func(e api.FleetEntry) bool { return e.Health == api.HealthFailed && strings.Contains(e.Message, text) }
}

func TestKubernetesOutOfReachFailsInTheFleetView(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "kubernetes: {kubeconfig: ../kubeconfig}\n")
	c.awaitEntry("kubernetes", "name the missing file", failedWith("cannot use kubernetes.kubeconfig"))
	c.write("kubeconfig", `{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}],
  clusters: [{name: c, cluster: {server: "https://`+loopback(freePorts(t, 1))+`"}}]}`)
	c.awaitEntry("kubernetes", "say that nothing answers", failedWith("connection refused"))

	n := c.nodes[0]
	n.extra = "kubernetes: {}\n"
	n.reload()
	eventually(t, "the reload to be refused", func() error {
		return unless(strings.Contains(n.log(), "a change of kubernetes needs a restart"), n.log())
	})
	n.stop()
	c.start()
	c.awaitEntry("kubernetes", "say that it is not in a pod", failedWith("not in a pod; set kubernetes.kubeconfig"))
}
