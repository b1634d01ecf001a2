package script

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"

	"github.com/muster/muster/agent/reconcile"
	"github.com/muster/muster/api"
)

// Options describes a command reconciler.
type Options struct {
	// Check and Apply are argument lists. Apply may be empty.
	Check, Apply []string
	// Preset reads the check. The default is PresetPlain.
	Preset Preset
	// Dir is where the commands run.
	Dir string
	// HiddenEnv names the variables that the commands must not inherit. It is
	// asked before each command, and may be nil.
	HiddenEnv func() []string
}

// New returns a reconciler that runs the check and, if that finds drift, the
// apply command and the check again. A command that goes wrong gives a failed
// result. A pass cut short by its context gives the context's cause as its error.
func New(options Options) reconcile.Reconciler { return script{options} }

type script struct{ Options }

func (s script) Reconcile(ctx context.Context, pass reconcile.Pass) (reconcile.Result, error) {
	before, err := s.check(ctx, pass)
	if err != nil || before.Drift == 0 || len(s.Apply) == 0 {
		return before, err
	}
	pass.Restoring(before.Drift, before.Message)
	applied, err := run(ctx, process{cmd: s.command(s.Apply, pass)})
	if err != nil {
		return before, err
	}
	if applied.fault != "" || applied.code != 0 {
		before.Health, before.Message = api.HealthFailed, "apply: "+applied.summary()
		return before, nil
	}
	after, err := s.check(ctx, pass)
	if err != nil {
		return before, err
	}
	return repaired(before, after), nil
}

func (s script) check(ctx context.Context, pass reconcile.Pass) (reconcile.Result, error) {
	preset := newReader(s.Options)
	if preset == nil || len(s.Check) == 0 {
		return reconcile.Result{}, fmt.Errorf("a command reconciler needs a check, and a preset out of %v", Presets())
	}
	checked, err := run(ctx, process{cmd: s.command(s.Check, pass), each: preset.line})
	if err != nil {
		return reconcile.Result{}, err
	}
	if checked.fault != "" {
		return failed(checked.summary()), nil
	}
	return preset.verdict(checked), nil
}

// repaired is the verdict of a pass whose apply command succeeded.
func repaired(before, after reconcile.Result) reconcile.Result {
	switch {
	case after.Health == api.HealthFailed:
		// Nothing shows that the drift has gone.
		after.Drift, after.Blocked = before.Drift, before.Blocked
		after.Message = sentence("check after apply", after.Message)
	case after.Drift > 0:
		after.Message = sentence(fmt.Sprintf("%d left after apply", after.Drift), after.Message)
	default:
		after.Message = sentence(fmt.Sprintf("repaired %d", before.Drift), after.Message)
	}
	return after
}

func (s script) command(argv []string, pass reconcile.Pass) *exec.Cmd {
	env := []string{"MUSTER_NODE=" + pass.Node, "MUSTER_RECONCILER=" + pass.Name}
	if pass.Fence != 0 {
		env = append(env, "MUSTER_FENCE="+strconv.FormatUint(pass.Fence, 10))
	}
	return Command{Argv: argv, Dir: s.Dir, Env: env, HiddenEnv: s.HiddenEnv}.cmd()
}
