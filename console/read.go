package console

import "github.com/spf13/cobra"

// readCommands are the plain commands that share their wording with the console.
func (a *app) readCommands() []*cobra.Command {
	return []*cobra.Command{a.statusCommand(), a.nodesCommand(), a.forgetCommand(), a.estateCommand()}
}
