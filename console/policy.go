package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/api"
	"github.com/muster/muster/api/client"
)

// maxPolicy is more than an agent takes, so that it refuses a file that is cut here.
const maxPolicy = 1 << 20

// policyCommand is refused under --read-only because a guest must not read the host's files.
func (a *app) policyCommand() *cobra.Command {
	cmd := changes(&cobra.Command{
		Use: "policy", Short: "Check a Cedar policy", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	})
	validate := a.action("validate FILE", "Have the agent check a Cedar policy; - is standard input", a.validatePolicy)
	validate.ValidArgsFunction = offerFiles
	cmd.AddCommand(validate)
	return cmd
}

func (a *app) validatePolicy(ctx context.Context, c *client.Client, args []string) error {
	file := args[0]
	policy, err := a.readPolicy(file)
	if err != nil {
		return err
	}
	err = c.ValidatePolicy(ctx, policy)
	problem, refused := errors.AsType[*api.Problem](err)
	if !refused || len(problem.Issues) == 0 {
		return a.done(err, "%s is a valid policy.", file)
	}
	a.exit = exitError
	for _, issue := range problem.Issues {
		// The agent calls whatever it is sent "policy".
		if err := a.sayf("%s%s", file, strings.TrimPrefix(issue.Detail, "policy")); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) readPolicy(file string) ([]byte, error) {
	if file == "-" {
		return io.ReadAll(io.LimitReader(a.stdin, maxPolicy))
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxPolicy))
}
