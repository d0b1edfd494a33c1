package lang

import "embed"

// Builtin contains the parts of the language that are written as text:
// schema.cue, which checks every source file, levels.yaml, and presets/NAME.yaml.
//
//go:embed schema.cue levels.yaml presets/*.yaml
var Builtin embed.FS
