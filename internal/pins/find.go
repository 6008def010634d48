// Package pins finds the pin that is in force in a directory, and works out edits to it.
package pins

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
	"tofuw/resolve"
)

// Finder looks for pins. It looks at each directory only once, however many roots lie below it, and is safe for concurrent use.
type Finder struct {
	// Program is the name that tofuw was started under.
	Program string
	Getenv  func(string) string

	mu          sync.Mutex
	terragrunt  terragrunt.Reader
	directories map[string]*directory
	// planned has the contents that files are about to get, by their physical paths.
	planned map[string][]byte
	// lastRead spares a second reading of mise's file, which is asked for its pin and then for its monorepo.
	lastRead *document
}

// Found is the pin and the Terragrunt constraint that apply in a directory.
type Found struct {
	// Pin is the pin in force, or the zero pin. Beside an error it may still have the File that is at fault, for Edit.
	Pin resolve.Pin
	// Home is the directory in which the pin's file was found. mise's file may lie in a folder below it.
	Home string
	// Narrowing is Terragrunt's terraform_version_constraint. It is not looked for above an exact pin.
	Narrowing resolve.Pin
	// Impossible is a constraint that no release meets, in place of Narrowing.
	Impossible resolve.Pin
	// Losers is the other pins in Pin's directory that disagree with it, and are ignored.
	Losers []resolve.Pin
	// Unfollowed is what might have been a pin or a constraint, and could not be worked out.
	Unfollowed []Remark
	// Unit is the Terragrunt unit that the directory is, or is a working copy of.
	Unit string
	// Stack is the directory of the stack file that generates the unit, if one does.
	// No pin that is written below it would last.
	Stack string
	// IsCopied is set if Home is a template, whose pin Terragrunt copies into the unit.
	// IsFetched is set if that may be a download.
	IsCopied, IsFetched bool
}

// TerragruntAdmits reports whether Terragrunt's constraint, if there is one, lets v run.
func (f Found) TerragruntAdmits(v release.Version) bool {
	return f.Narrowing.Admits(v) && (f.Impossible.IsZero() || f.Unit == "")
}

// Remark is a sentence about a place, and the step that fixes it.
type Remark struct {
	Place     finding.Place
	Text, Fix string
}

// Stacked is how a stack file generates a unit. The zero value is for any other directory.
type Stacked struct {
	// Stack is the directory of the outermost stack file.
	Stack string
	// Copied is the templates whose files will lie in or above the unit, nearest first.
	// IsFetched is set if one of them is a download.
	Copied     []string
	IsFetched  bool
	Constraint terragrunt.Setting
}

// After returns a finder that sees the files as they will be once the changes are made.
// It finds only pins, since no change touches a constraint.
func (f *Finder) After(changes []safefile.Change) *Finder {
	after := &Finder{Program: f.Program, Getenv: f.Getenv, planned: map[string][]byte{}}
	for _, change := range changes {
		after.planned[safefile.Physical(change.Path)] = change.After
	}
	return after
}

// Find looks at the environment, the program's name, and the files at and above dir. With an error, it still returns the rest.
func (f *Finder) Find(dir string) (Found, error) { return f.FindGenerated(dir, Stacked{}) }

// FindGenerated is Find for dir as it will be once a stack has generated it. It may be missing or out of date until then.
func (f *Finder) FindGenerated(dir string, stacked Stacked) (Found, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.terragrunt.Getenv = f.Getenv

	var found Found
	start := dir
	isStacked := stacked.Stack != ""
	working, isCopy := f.terragrunt.CopyAt(dir)
	isLost := isCopy && working.Unit == ""
	switch {
	case isStacked:
		start, found.Unit, found.Stack, found.IsFetched = stacked.Stack, dir, stacked.Stack, stacked.IsFetched
	case isLost:
		start = working.Outside
	case isCopy:
		start, found.Unit = working.Unit, working.Unit
	}
	err := f.findPin(&found, stacked.Copied, start)
	if f.planned != nil {
		return found, err
	}

	var setting terragrunt.Setting
	switch {
	case isStacked:
		setting = stacked.Constraint
	case isLost:
		if found.Home != "" || found.Pin.IsZero() && err == nil {
			found.Unfollowed = slices.Insert(found.Unfollowed, 0, lostCopy(dir))
		}
		// The unit's file was copied too, though not what it includes.
		if path, isThere := f.at(dir).first(terragrunt.UnitFiles); isThere {
			setting = f.terragrunt.Constraint(path)
		}
	default:
		path, isUnit := f.terragruntFile(start, found)
		if isUnit && !isCopy {
			found.Unit = dir
		}
		if path != "" {
			setting = f.terragrunt.Constraint(path)
		}
	}
	var unfollowed []Remark
	found.Narrowing, found.Impossible, unfollowed = readConstraint(setting)
	if found.Pin.Exact.IsZero() && !isLost {
		found.Unfollowed = append(found.Unfollowed, unfollowed...)
	}
	return found, err
}

// findPin looks at the variables and the program's name, then in the templates, and then at and above start.
func (f *Finder) findPin(found *Found, templates []string, start string) (err error) {
	found.Pin, err = f.givenPin(start)
	if err != nil || !found.Pin.IsZero() {
		return err
	}
	settles := func(d *directory) bool {
		here := f.pinsIn(d, start)
		found.Pin, found.Losers, err = here.pin, here.losers, here.err
		found.Unfollowed = append(found.Unfollowed, here.unfollowed...)
		if err != nil || !found.Pin.IsZero() {
			found.Home = d.path
		}
		return found.Home != ""
	}
	found.IsCopied = slices.ContainsFunc(templates, func(dir string) bool { return settles(f.at(dir)) })
	if !found.IsCopied {
		for d := range f.upward(start) {
			if settles(d) {
				break
			}
		}
	}
	return err
}

// terragruntFile returns the file whose constraint applies in start: the nearest unit's, or else the nearest root.hcl.
// isUnit is set if start is a unit itself.
func (f *Finder) terragruntFile(start string, found Found) (path string, isUnit bool) {
	path, isUnit = f.terragrunt.Configured(start)
	if !isUnit {
		path, isUnit = f.at(start).first(terragrunt.UnitFiles)
	}
	isExact := !found.Pin.Exact.IsZero()
	if isUnit || isExact && found.Home == "" {
		return path, isUnit
	}
	for d := range f.upward(start) {
		if unitFile, isThere := d.first(terragrunt.UnitFiles); isThere {
			return unitFile, false
		}
		if path == "" {
			path, _ = d.first(terragrunt.RootFiles)
		}
		if isExact && d.path == found.Home {
			break
		}
	}
	return path, false
}

// Variables is the environment variables that can hold a pin. The first that is set wins.
var Variables = []string{"TOFUW_VERSION", "TOFUENV_TOFU_VERSION", miseVariable}

const miseVariable = "MISE_OPENTOFU_VERSION"

// givenPin is the pin in a variable or in the program's name. The name comes before mise's variable.
func (f *Finder) givenPin(start string) (resolve.Pin, error) {
	for _, variable := range Variables {
		if text := f.Getenv(variable); variable != miseVariable && strings.TrimSpace(text) != "" {
			return resolve.ParsePin(text, variable)
		}
	}
	name := filepath.Base(f.Program)
	if suffix, found := strings.CutPrefix(cmdline.ProgramName(name), "tofu"); found {
		if text := strings.TrimLeft(suffix, "-_v"); strings.HasPrefix(text, "1.") {
			return resolve.ParsePin(text, "the program name "+name)
		}
	}
	versions := strings.Fields(f.Getenv(miseVariable))
	if len(versions) == 0 {
		return resolve.Pin{}, nil
	}
	pin, err := parseToolVersion(versions[0], miseVariable)
	if err != nil {
		return pin, err
	}
	return f.locked(pin, "opentofu", f.allLockFiles(start))
}

func lostCopy(dir string) Remark {
	return Remark{
		Place: finding.Place{File: filepath.ToSlash(dir)},
		Text:  "this is Terragrunt's working copy of a unit that tofuw cannot find, so that unit's pin is not followed",
		Fix:   "Start Terragrunt from inside the repository, or set TG_WORKING_DIR to an absolute path or TOFUW_VERSION to the release",
	}
}

// readConstraint reads Terragrunt's constraint.
// A bad one is no error here: plain tofu would run, and Terragrunt reports it itself.
func readConstraint(setting terragrunt.Setting) (narrowing, impossible resolve.Pin, unfollowed []Remark) {
	const fix = "Pin the release with tofuw pin, or write the constraint as a plain string in the unit"
	text := strings.TrimSpace(setting.Text)
	switch {
	case setting.Blocked != nil && setting.Place.File == "":
		unfollowed = []Remark{
			{setting.Blocked.Place,
				"any terraform_version_constraint here is not followed, because " + setting.Blocked.Why, fix},
		}
	case setting.Blocked != nil:
		why := setting.Blocked.String()
		if setting.Blocked.Place.String() == setting.Place.String() {
			why = setting.Blocked.Why
		}
		unfollowed = []Remark{{setting.Place, "terraform_version_constraint is not followed, because " + why, fix}}
	case setting.Text != "":
		var err error
		narrowing, err = resolve.ParseConstraintPin(text, setting.Place.String())
		if err == nil {
			narrowing.File, narrowing.Line = setting.Place.File, setting.Place.Line
			break
		}
		// The value may come from any file or variable, so it is quoted only if it is a constraint.
		unfollowed = []Remark{{setting.Place,
			"terraform_version_constraint is not followed, because no OpenTofu release can meet it",
			`Write a constraint such as "~> 1.12"`}}
		if _, err := release.ParseConstraint(text); err == nil && !strings.Contains(text, "+") {
			impossible = resolve.Pin{
				Text: text, Place: setting.Place.String(), File: setting.Place.File, Line: setting.Place.Line,
			}
		}
	}
	return narrowing, impossible, unfollowed
}

func (f *Finder) at(dir string) *directory {
	d := f.directories[dir]
	if d == nil {
		d = list(dir)
		if f.directories == nil {
			f.directories = map[string]*directory{}
		}
		f.directories[dir] = d
	}
	return d
}

// upward yields the directories at and above dir, and lists each only when its turn comes.
func (f *Finder) upward(dir string) iter.Seq[*directory] {
	return func(yield func(*directory) bool) {
		for above := range upward(dir, f.terragrunt.Abs(dir)) {
			if !yield(f.at(above)) {
				return
			}
		}
	}
}

// upward yields dir and its parents, spelled from dir.
func upward(dir, absolute string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && absolute != filepath.Dir(absolute) {
			absolute, dir = filepath.Dir(absolute), filepath.Join(dir, "..")
		}
	}
}
