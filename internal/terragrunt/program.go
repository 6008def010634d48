package terragrunt

import (
	"cmp"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
)

// ToldToRun returns the name of the program that a variable, a flag or the unit tells Terragrunt to run.
// It is empty if Terragrunt goes by its default, which is any tofu on PATH. args is Terragrunt's command line.
//
// Terragrunt 0.67 does not read TG_TF_PATH, so the program that it does run may be another.
func (r *Reader) ToldToRun(unit string, args []string) string {
	_, flagged := CutProgramFlag(args)
	told := cmp.Or(flagged, r.setting("TG_TF_PATH", "TERRAGRUNT_TFPATH"))
	if path, isUnit := r.UnitFile(unit); isUnit && told == "" {
		told = r.open(path).binary()
	}
	if told == "" {
		return ""
	}
	return cmdline.ProgramName(told)
}

// binary is the unit's terraform_binary. If it cannot be evaluated, it must be tofu,
// since that is the name that Terragrunt started tofuw under.
func (c *config) binary() string {
	setting := c.seldomSet("terraform_binary")
	if setting.Blocked != nil && setting.Place.File != "" {
		return "tofu"
	}
	return setting.Text
}

// CutProgramFlag takes the flag that names Terragrunt's program out of its arguments.
func CutProgramFlag(args []string) (rest []string, program string) {
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return append(rest, args[i:]...), program
		}
		name, value, joined := strings.Cut(args[i], "=")
		switch isIt := slices.Contains([]string{"--tf-path", "-tf-path", "--terragrunt-tfpath", "-terragrunt-tfpath"}, name); {
		case isIt && joined:
			program = value
		case isIt && i+1 < len(args):
			i++
			program = args[i]
		default:
			rest = append(rest, args[i])
		}
	}
	return rest, program
}

// UnitsBelow yields the directories below dir that have a unit's file, without reading any.
func (r *Reader) UnitsBelow(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		listed := 0
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if path == dir || !entry.IsDir() {
				return nil
			}
			if name := entry.Name(); name == "node_modules" || strings.HasPrefix(name, ".") && name != stackDir {
				return fs.SkipDir
			}
			listed++
			if _, isUnit := r.UnitFile(path); listed > maxSearched || isUnit && !yield(path) {
				return fs.SkipAll
			}
			return nil
		})
	}
}
