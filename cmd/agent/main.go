// Command agent is muster-agent, which runs a node of a Muster fleet.
package main

import (
	"os"

	"github.com/muster/muster/agent/cli"
)

func main() { os.Exit(cli.Main()) }
