package rehearse

import (
	"cmp"
	"path/filepath"
	"slices"

	"tofuw/internal/environ"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
)

// extent is the directories that are copied for a unit.
type extent struct {
	// repository is the unit's git repository.
	// Outside any, it is the directory that holds the files that the unit may include.
	repository string
	// parts is what is copied of it.
	parts []string
}

// extentOf takes the whole repository, unless that holds the user's home, as one for dotfiles does.
// Then it takes the tree around the unit, and what else the unit is known to read.
func extentOf(unit terragrunt.Unit, env environ.Variables) extent {
	home := safefile.Physical(cmp.Or(env.Get("HOME"), env.Get("USERPROFILE"), string(filepath.Separator)))
	repository := safefile.RepositoryTop(unit.Dir)
	if repository == "" {
		repository = treeAround(unit.Dir, []string{unit.Own, unit.Module}, func(string) bool { return true })
	}
	if !safefile.IsWithin(repository, home) {
		return extent{repository, []string{repository}}
	}

	needed := append((&terragrunt.Reader{Getenv: env.Get}).Needs(unit.Dir), unit.Own, unit.Module)
	needed = slices.DeleteFunc(needed, func(path string) bool {
		return !filepath.IsAbs(path) || !safefile.IsWithin(repository, path)
	})
	tree := treeAround(unit.Dir, needed, func(dir string) bool { return !safefile.IsWithin(dir, home) })
	needed = slices.DeleteFunc(needed, func(path string) bool { return safefile.IsWithin(tree, path) })
	return extent{repository, append(slices.Compact(slices.Sorted(slices.Values(needed))), tree)}
}

// treeAround is the highest directory above a unit that has one of Terragrunt's files.
// Where mayWiden allows, it goes further up to include the needed paths.
func treeAround(unit string, needed []string, mayWiden func(dir string) bool) string {
	top := unit
	for dir := unit; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		has := func(name string) bool { return safefile.Exists(filepath.Join(dir, name)) }
		takesIn := func(path string) bool {
			return path != "" && safefile.IsWithin(dir, path) && !safefile.IsWithin(top, path)
		}
		if has("root.hcl") || has("terragrunt.hcl") || has(terragrunt.StackFile) ||
			mayWiden(dir) && slices.ContainsFunc(needed, takesIn) {
			top = dir
		}
	}
	return top
}
