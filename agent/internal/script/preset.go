// Package script runs a user's commands as a reconciler.
package script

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
