// Package discover finds the root modules and Terragrunt units that a command is about, and fetches what they call.
package discover

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
	"tofuw/lockfile"
)

// Selection says which roots a command is about.
type Selection struct {
	Dirs      []string
	Recursive bool
	// Exclude has patterns for roots to leave out, as a .gitignore in WorkDir or in any of Dirs would have them.
	Exclude []string
	// WorkDir is the directory that -chdir names, if any.
	WorkDir string
	// InitFlags is the flags of the init that the roots are checked for, such as -backend-config.
	InitFlags []string
	// Fetch allows requests: remote modules are put in the module cache, and providers are looked up.
	Fetch bool
	// FetchShortfall says why -fetch was withdrawn, or could not refresh the index.
	FetchShortfall string
}

// Found is what a selection found.
type Found struct {
	// Selected is in the order of the directories. Excluded is those that a pattern left out.
	Selected, Excluded []*project.Root
	// Faults has a finding for each directory that is missing, or holds nothing to check.
	Faults []finding.Finding
}

// Err is the first fault, or nil.
func (f Found) Err() error {
	if len(f.Faults) == 0 {
		return nil
	}
	if fault := f.Faults[0]; fault.Place.File != "." {
		return fmt.Errorf("%s: %s", fault.Place, fault.Title)
	}
	return errors.New(f.Faults[0].Title)
}

// Roots opens the root modules and Terragrunt units that a selection names.
func Roots(tree *project.Tree, selection Selection) (Found, error) {
	tree.FetchShortfall = selection.FetchShortfall
	s := search{tree, selection}
	found, err := s.open()
	if err != nil || !s.Fetch {
		return found, err
	}
	return s.fetched(found)
}

// search is one selection in one tree.
type search struct {
	tree *project.Tree
	Selection
}

// open opens the roots, with what has been downloaded so far.
func (s search) open() (Found, error) {
	excluded, err := s.exclusion()
	if err != nil {
		return Found{}, err
	}
	var found Found
	seen := map[string]bool{}
	cwd, _ := syscall.Getwd() // It has no links in it, as the roots' directories have none.
	for _, dir := range s.Dirs {
		roots, err := s.rootsIn(safefile.WithoutLinks(dir))
		if err != nil {
			found.Faults = append(found.Faults, project.Unreadable(dir, err))
		}
		for _, root := range roots {
			key := cmdline.Within(cwd, root.Dir)
			switch {
			case seen[key]:
			case excluded.covers(root.Dir):
				found.Excluded = append(found.Excluded, root)
			default:
				found.Selected = append(found.Selected, root)
			}
			seen[key] = true
		}
	}
	return found, nil
}

func (s search) rootsIn(top string) ([]*project.Root, error) {
	if units := s.tree.Units().GeneratedAt(top); len(units) > 0 {
		return s.openUnits(units...), nil
	}
	if err := safefile.CheckDir(top); err != nil {
		return nil, err
	}
	switch {
	case s.Recursive:
		roots, hasTemplates := s.rootsBelow(top)
		if len(roots) > 0 {
			return roots, nil
		}
		if hasTemplates {
			return nil, errors.New("there are only templates here\nCheck the stacks that use them instead")
		}
	case terragrunt.IsUnit(top):
		return s.openUnits(terragrunt.Open(top, s.tree.Variables().Get)), nil
	case safefile.IsFile(filepath.Join(top, terragrunt.StackFile)):
		return s.openUnits(s.tree.Units().Survey(top, nil, []string{top}).Units...), nil
	default:
		if root := s.tree.OpenModule(top, s.InitFlags...); !root.HoldsNothing() {
			return []*project.Root{root}, nil
		}
	}
	if _, err := os.ReadDir(top); err != nil {
		return nil, errors.Unwrap(err)
	}
	return nil, s.whyNothingIn(top)
}

func (s search) whyNothingIn(top string) error {
	var below []*project.Root
	if !s.Recursive {
		below, _ = s.rootsBelow(top)
	}
	switch len(below) {
	case 0:
		return errors.New("no configuration here or below: there is no .tf or .tofu file")
	case 1:
		return errors.New("no configuration here\n1 root is below: add -recursive")
	}
	return fmt.Errorf("no configuration here\n%d roots are below: add -recursive", len(below))
}

func (s search) rootsBelow(top string) (roots []*project.Root, hasTemplates bool) {
	loader := s.tree.Loader()
	dirs := loader.Roots(top, func(dir string) config.Request { return s.tree.InitRequest(dir, s.InitFlags) })
	survey := s.tree.Units().Survey(top, loader.Holding(top, terragrunt.UnitFiles...),
		loader.Holding(top, terragrunt.StackFile))
	roots = s.openUnits(survey.Units...)
	units, sources := map[string]bool{}, map[string]bool{}
	for _, root := range roots {
		units[root.Dir], sources[root.Call.Dir] = true, true
	}
	for _, dir := range dirs {
		// A unit's source is no root of its own, unless its lock file shows that someone runs it as one.
		isOnlySource := sources[dir] && !safefile.Exists(filepath.Join(dir, lockfile.Name))
		if !units[dir] && !survey.IsTemplate(dir) && !isOnlySource {
			roots = append(roots, s.tree.OpenModule(dir, s.InitFlags...))
		}
	}
	for dir, err := range loader.Unlistable(top) {
		if dir != top {
			roots = append(roots, s.tree.OpenUnlistable(dir, err))
		}
	}
	return sortedByDir(roots), survey.HasTemplates()
}

func (s search) openUnits(units ...terragrunt.Unit) (roots []*project.Root) {
	for _, unit := range units {
		roots = append(roots, s.tree.OpenUnit(unit, s.InitFlags...))
	}
	return sortedByDir(roots)
}

func sortedByDir(roots []*project.Root) []*project.Root {
	slices.SortFunc(roots, func(a, b *project.Root) int { return strings.Compare(a.Dir, b.Dir) })
	return roots
}
