package project

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/pins"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
	"tofuw/lockfile"
)

// Selection says which roots a command is about.
type Selection struct {
	Dirs      []string
	Recursive bool
	// Exclude has globs for roots to leave out.
	Exclude []string
	// InitFlags is passed on to the init that is being imagined.
	InitFlags []string
	// Fetch allows requests: remote modules are put in the store, and providers are looked up.
	Fetch bool
}

// Roots is what a selection found.
type Roots struct {
	// Selected is in the order of the directories. Excluded is those that a glob left out.
	Selected, Excluded []*Root
	// Faults has a finding for each directory that is missing, or holds nothing to check.
	Faults []finding.Finding
}

// initCall is the init that tofuw's own commands reason about.
func (t *Tree) initCall(dir string, flags []string) *cmdline.Call {
	call := cmdline.Parse(append([]string{string(cmdline.Init)}, flags...), t.getenv)
	call.Dir, call.Command = dir, cmdline.Init
	call.Flags = slices.DeleteFunc(call.Flags, func(flag cmdline.Flag) bool { return flag.Name == "json" }) // It would make the call silent.
	return &call
}

func checkDir(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return errors.Unwrap(err)
	}
	if !info.IsDir() {
		return errors.New("not a directory")
	}
	return nil
}

// OpenDir returns a directory as init would find it, whether or not it holds any configuration.
func (t *Tree) OpenDir(dir string) (*Root, error) {
	if err := checkDir(dir); err != nil {
		if units := t.units().GeneratedAt(dir); len(units) == 1 && units[0].Dir == filepath.Clean(dir) {
			return t.openUnits(nil, units...)[0], nil
		}
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if dir = safefile.WithoutLinks(dir); isUnit(dir) {
		return t.openUnits(nil, terragrunt.Open(dir, t.getenv))[0], nil
	}
	call := t.initCall(dir, nil)
	return t.open(dir, call, t.requestFor(call)), nil
}

func isUnit(dir string) bool {
	return slices.ContainsFunc(terragrunt.UnitFiles, func(name string) bool { return safefile.IsFile(filepath.Join(dir, name)) })
}

func (t *Tree) units() *terragrunt.Reader {
	return &terragrunt.Reader{Getenv: t.getenv, Stored: t.storedDir}
}

func (t *Tree) openUnits(flags []string, units ...terragrunt.Unit) (roots []*Root) {
	for _, unit := range units {
		if unit.Stack != "" {
			t.pins.Expect(unit.Dir, pins.Stacked{Stack: unit.Stack, Copied: unit.Copied, IsFetched: unit.IsFetched, Constraint: unit.Constraint})
		}
		root := t.openUnit(unit, flags)
		for _, setting := range unit.BackendConfig {
			root.request.BackendConfig = append(root.request.BackendConfig, cmdline.Flag{Value: setting.Text, Origin: setting.Place.String()})
		}
		roots = append(roots, root)
	}
	return sortedByDir(roots)
}

func sortedByDir(roots []*Root) []*Root {
	slices.SortFunc(roots, func(a, b *Root) int { return strings.Compare(a.Dir, b.Dir) })
	return roots
}

// openModule opens dir with the files of module. Modules that were downloaded count, even if TF_CLI_ARGS would have init replace them.
func (t *Tree) openModule(dir, module string, flags []string) *Root {
	call := t.initCall(module, flags)
	request := t.requestFor(call)
	request.Replacing = false
	return t.open(dir, call, request)
}

// Roots opens the root modules and Terragrunt units that a selection names.
func (t *Tree) Roots(s Selection) (Roots, error) {
	found, err := t.rootsAtHand(s)
	if err != nil || !s.Fetch {
		return found, err
	}
	return t.fetched(s, found)
}

func (t *Tree) rootsAtHand(s Selection) (Roots, error) {
	for _, glob := range s.Exclude {
		if !doublestar.ValidatePattern(glob) {
			return Roots{}, fmt.Errorf("-exclude %q is not a glob", glob)
		}
	}
	var found Roots
	seen := map[string]bool{}
	cwd, _ := syscall.Getwd() // It has no links in it, as the roots' directories have none.
	for _, dir := range s.Dirs {
		top := safefile.WithoutLinks(dir)
		roots, err := t.rootsIn(top, s)
		if err != nil {
			found.Faults = append(found.Faults, unreadable(dir, err))
		}
		for _, root := range roots {
			key := cmdline.Within(cwd, root.Dir)
			switch {
			case seen[key]:
			case excludes(s.Exclude, top, root.Dir):
				found.Excluded = append(found.Excluded, root)
			default:
				found.Selected = append(found.Selected, root)
			}
			seen[key] = true
		}
	}
	return found, nil
}

// unreadable is the finding about a directory that could not be checked at all.
func unreadable(dir string, err error) finding.Finding {
	return finding.Finding{Rule: finding.Unreadable, Severity: finding.Error, Place: finding.Place{File: dir}, Title: finding.Sentences(err), Brief: true}
}

func (t *Tree) rootsIn(top string, s Selection) ([]*Root, error) {
	if units := t.units().GeneratedAt(top); len(units) > 0 {
		return t.openUnits(s.InitFlags, units...), nil
	}
	if err := checkDir(top); err != nil {
		return nil, err
	}
	switch {
	case s.Recursive:
		roots, hasTemplates := t.rootsBelow(top, s.InitFlags)
		if len(roots) > 0 {
			return roots, nil
		}
		if hasTemplates {
			return nil, errors.New("it holds only templates, which are checked as units of the stacks that use them")
		}
	case isUnit(top):
		return t.openUnits(s.InitFlags, terragrunt.Open(top, t.getenv)), nil
	case safefile.IsFile(filepath.Join(top, terragrunt.StackFile)):
		return t.openUnits(s.InitFlags, t.units().Survey(top, nil, []string{top}).Units...), nil
	default:
		if root := t.openModule(top, top, s.InitFlags); !root.holdsNothing() {
			return []*Root{root}, nil
		}
	}
	if _, err := os.ReadDir(top); err != nil {
		return nil, errors.Unwrap(err)
	}
	return nil, errors.New("it holds no .tf or .tofu file")
}

func (t *Tree) rootsBelow(top string, flags []string) (roots []*Root, hasTemplates bool) {
	// The roots are judged one by one, so their lock files are parsed now, beside the module files.
	var locks sync.WaitGroup
	defer locks.Wait()
	locked, table := t.loader().Holding(top, lockfile.Name), t.memory.Table()
	t.pins.Listed = t.loader().Listed
	locks.Go(func() {
		for _, dir := range locked {
			lockfile.Read(table, dir)
		}
	})
	dirs := t.loader().Roots(top, func(dir string) config.Request { return config.RequestFor(t.initCall(dir, flags), t.getenv) })
	survey := t.units().Survey(top, t.loader().Holding(top, terragrunt.UnitFiles...), t.loader().Holding(top, terragrunt.StackFile))
	roots = t.openUnits(flags, survey.Units...)
	units, sources := map[string]bool{}, map[string]bool{}
	for _, root := range roots {
		units[root.Dir], sources[root.Call.Dir] = true, true
	}
	for _, dir := range dirs {
		// A unit's source is no root of its own, unless its lock file shows that someone runs it as one.
		if !units[dir] && !survey.IsTemplate(dir) && (!sources[dir] || slices.Contains(locked, dir)) {
			roots = append(roots, t.openModule(dir, dir, flags))
		}
	}
	// A directory that cannot be listed may hold a root, and a pin that is nearer than the one above it.
	for dir, err := range t.loader().Unlistable(top) {
		if dir != top {
			root := t.openModule(dir, dir, flags)
			root.Pins, _ = t.pins.Find(filepath.Dir(dir))
			root.PinFault, roots = fmt.Errorf("cannot %w\nMake it readable, or leave it out with -exclude", err), append(roots, root)
		}
	}
	return sortedByDir(roots), survey.HasTemplates()
}

// excludes reports whether a glob matches dir or a directory above it, as reports spell it or as seen from top.
// As in .gitignore, a glob without a slash matches a directory of that name at any depth.
func excludes(globs []string, top, dir string) bool {
	below, _ := filepath.Rel(top, dir)
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = filepath.ToSlash(glob)
		anchored := strings.Contains(strings.TrimSuffix(glob, "/"), "/")
		if glob = path.Clean(glob) + "/**"; !anchored {
			return doublestar.MatchUnvalidated("**/"+glob, filepath.ToSlash(below))
		}
		return doublestar.MatchUnvalidated(strings.TrimPrefix(glob, "/"), filepath.ToSlash(below)) || doublestar.MatchUnvalidated(glob, filepath.ToSlash(dir))
	})
}
