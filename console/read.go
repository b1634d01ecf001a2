package console

import "github.com/spf13/cobra"

// readCommands are the plain commands that share their wording with the console.
func (a *app) readCommands() []*cobra.Command {
	return []*cobra.Command{a.statusCommand(), a.passesCommand(), a.nodesCommand(), a.eventsCommand(), a.forgetCommand(), a.estateCommand()}
}
