package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// slowStart stops a validator, and starts it only once the file hold has gone.
const slowStart = `#!/bin/sh
dir=../$MUSTER_VALIDATOR
rm "$dir/pid"
echo "$MUSTER_VALIDATOR" >> ../stopped
while [ -e ../hold ]; do sleep 0.1; done
'%s' stand-in --detach --dir "$dir" --listen "$(cat "$dir/address")" --version "$MUSTER_VERSION" || exit
echo "$MUSTER_VALIDATOR $MUSTER_VERSION" >> ../replaced
`

func TestAReloadLetsARestartThatHasBegunFinish(t *testing.T) {
	t.Parallel()
	n := startNetwork(t, 1, 2, 600)
	agent := n.nodes[0]
	must(t, os.Remove(n.path("replaced")))
	n.write("replace.sh", fmt.Sprintf(slowStart, agentBin))
	n.write("hold", "")
	n.define("v2")
	agent.reload()
	eventually(t, "the canary to be stopped", func() error {
		return unless(slices.Contains(readLines(n.path("stopped")), "luxd-1"), "it runs")
	})

	n.define("v3")
	agent.reload()
	eventually(t, "the second reload", func() error { return unless(strings.Count(agent.log(), "reloaded") == 2, agent.log()) })
	must(t, os.Remove(n.path("hold")))
	n.awaitRunning("v3")
	n.wantReplaced("luxd-1 v2", "luxd-1 v3", "luxd-0 v3")
}
