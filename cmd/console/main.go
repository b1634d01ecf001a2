// Command console is muster, the console and command line of a Muster fleet.
package main

import (
	"os"

	"github.com/muster/muster/console"
)

func main() { os.Exit(console.Main()) }
