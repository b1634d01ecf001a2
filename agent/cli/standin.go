package cli

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/agent/internal/lifecycle/standin"
)

func standInCommand() *cobra.Command {
	var v standin.Validator
	cmd := &cobra.Command{
		Use: "stand-in", Short: "Answer as a validator would, for tests and the demo", Hidden: true, Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	address := flags.String("listen", "127.0.0.1:9650", "the `ADDRESS` of its API")
	bootstrap := flags.Duration("bootstrap", 0, "how long it bootstraps for")
	detach := flags.Bool("detach", false, "run in a session of its own, and return at once")
	flags.StringVar(&v.Version, "version", "v1.0.0", `its version; one that holds "bad" is never ready`)
	flags.StringVar(&v.Health, "health", standin.Healthy, "healthy, unready, bootstrapping or dead")
	flags.Uint64Var(&v.Height, "height", 0, "a fixed P-chain height, in place of one that follows the clock")
	flags.StringVar(&v.PathPrefix, "path-prefix", "/ext", "what its paths start with")
	flags.StringVar(&v.Dir, "dir", "", "an existing `FOLDER` where it writes pid and version, and reads health, height and inbound")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// Checked here, since nobody would hear a daemon complain.
		if err := v.Check(); err != nil {
			return err
		}
		if *detach {
			return startDetached()
		}
		v.ReadyAt = time.Now().Add(*bootstrap)
		return v.Serve(cmd.Context(), *address)
	}
	return cmd
}

// startDetached runs this command again as a daemon, since macOS has no setsid(1).
func startDetached() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool { return strings.HasPrefix(arg, "--detach") })
	daemon := exec.Command(program, args...)
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return daemon.Start()
}
