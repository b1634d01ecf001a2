// Package script runs a user's commands as a reconciler.
package script

import (
	"github.com/muster/muster/agent/reconcile"
	"github.com/muster/muster/api"
)

// Preset names a way to read a check's exit code and output.
type Preset string

// The presets.
const (
	// PresetPlain takes exit 0 as well and anything else as failed. A last
	// line of JSON gives the details.
	PresetPlain Preset = "plain"
	// PresetDiff takes exit 1 as drift, and counts it from the output.
	PresetDiff Preset = "diff"
)

// Presets lists every preset.
func Presets() []Preset { return []Preset{PresetPlain, PresetDiff} }

// A reader turns one run of a check into a verdict.
type reader interface {
	// line sees every line of standard output, however much there is.
	line(text string)
	// verdict is asked only about a command that exited by itself.
	verdict(run outcome) reconcile.Result
}

// newReader returns nil for a preset that does not exist.
func newReader(options Options) reader {
	switch options.Preset {
	case PresetPlain, "":
		return plainReader{hasApply: len(options.Apply) > 0}
	case PresetDiff:
		return &diffReader{}
	default:
		return nil
	}
}

func failed(message string) reconcile.Result {
	return reconcile.Result{Health: api.HealthFailed, Message: message}
}

// found is the verdict of a check that worked.
func found(drift int, message string) reconcile.Result {
	result := reconcile.Result{Health: api.HealthConverged, Drift: drift, Message: message}
	if drift > 0 {
		result.Health = api.HealthDegraded
	}
	return result
}
