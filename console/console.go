// Package console is the muster command: a full-screen console, and plain
// commands for scripts.
package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/muster/muster/console/internal/connect"
	"github.com/muster/muster/console/internal/say"
	"github.com/muster/muster/console/internal/text"
	"github.com/muster/muster/console/internal/tui"
)

// version is set by the linker.
var version = "dev"

// exitError is the exit code of any command but status that did not succeed.
const exitError = 1

// Main runs muster with this process's arguments and returns its exit code.
func Main() int {
	a := app{
		stdout:   os.Stdout,
		stderr:   os.Stderr,
		getenv:   os.Getenv,
		terminal: term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb",
		sockets:  connect.LocalSockets(),
	}
	return a.run(context.Background(), os.Args[1:])
}

// app is one run of muster.
type app struct {
	stdout, stderr io.Writer
	getenv         func(string) string
	// terminal is set when stdout can show the console.
	terminal bool
	sockets  []string

	addr, tokenFile string
	json            bool
	exit            int
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return a.exit
	}
	a.complain(err)
	// A monitor must not take a mistyped flag for a degraded fleet.
	if cmd == root || cmd.Name() == "status" {
		return say.ExitUnknown
	}
	return exitError
}

func (a *app) complain(err error) {
	fmt.Fprintln(a.stderr, "muster:", text.Clean(say.Fault(err)))
	advice := say.Advice(err)
	if usage, ok := errors.AsType[usageError](err); ok {
		advice = "See " + usage.cmd.CommandPath() + " --help."
	}
	if advice != "" {
		fmt.Fprintln(a.stderr, advice)
	}
}

type usageError struct {
	error
	cmd *cobra.Command
}

// takes checks the number of a command's arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 0 && cmd.HasSubCommands():
			return usageError{unknownCommand(cmd, args[0]), cmd}
		case len(args) < least || len(args) > most || (len(args) > 0 && args[0] == ""):
			return usageError{fmt.Errorf("usage: %s", cmd.UseLine()), cmd}
		default:
			return nil
		}
	}
}

func unknownCommand(parent *cobra.Command, name string) error {
	parent.SuggestionsMinimumDistance = 2
	if near := parent.SuggestionsFor(name); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", name, strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown command %q", name)
}

func (a *app) rootCommand() *cobra.Command {
	var noticeFile string
	root := &cobra.Command{
		Use:   "muster",
		Short: "See whether a fleet's background work is really happening",
		Long: "Muster shows whether a fleet's background work is really happening, on which\n" +
			"node, and what has drifted. With no command it opens the console or, when its\n" +
			"output is not a terminal, prints the status.",
		Version:       version,
		Args:          takes(0, 0),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !a.terminal {
				return a.calling(a.status)(cmd, args)
			}
			return a.console(cmd.Context(), noticeFile)
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError{err, cmd} })
	root.PersistentFlags().StringVar(&a.addr, "addr", "",
		"the agent's `URL`: http://, https:// or unix:// (default $MUSTER_ADDR, or the local socket)")
	root.PersistentFlags().StringVar(&a.tokenFile, "token-file", "", "a `FILE` with a bearer token (default $MUSTER_TOKEN)")
	root.Flags().StringVar(&noticeFile, "notice-file", "", "show the first three lines of `FILE` on every screen")
	root.AddCommand(a.statusCommand(), a.nodesCommand(), a.forgetCommand(), a.estateCommand())
	return root
}

func (a *app) console(ctx context.Context, noticeFile string) error {
	agent, err := a.agent()
	if err != nil {
		return err
	}
	return tui.Run(ctx, a.stdout, tui.Options{Agent: agent, Palette: a.palette(), NoticeFile: noticeFile})
}

func (a *app) agent() (connect.Agent, error) {
	token, err := connect.Token(a.tokenFile, a.getenv("MUSTER_TOKEN"))
	if err != nil {
		return connect.Agent{}, err
	}
	addr := strings.TrimSpace(cmp.Or(a.addr, a.getenv("MUSTER_ADDR")))
	agent := connect.Agent{Addr: addr, Sockets: a.sockets, Token: token}
	return agent, agent.Check()
}
