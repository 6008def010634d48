package terragrunt

import (
	"path/filepath"
	"slices"

	"tofuw/internal/safefile"
)

// Survey is the units in a tree.
type Survey struct {
	Units []Unit

	reader *Reader
	// templates has the directories that stacks copy from, without links.
	templates map[string]bool
}

// Survey opens the units of the stacks in stackDirs, generated or not, and those in unitDirs.
// All lie at or below top, parents first.
// It leaves out templates, and each directory whose file is only there for the others to include.
func (r *Reader) Survey(top string, unitDirs, stackDirs []string) Survey {
	s := Survey{reader: r, templates: map[string]bool{}}
	var stacks []*stack
	for _, dir := range stackDirs {
		if r.planned[r.Abs(dir)] != nil || s.IsTemplate(dir) {
			continue
		}
		if dir != top && r.open(filepath.Join(dir, StackFile)).needsValues() {
			s.addTemplate(r.Abs(dir), top)
			continue
		}
		expanded := r.stack(dir)
		for _, template := range expanded.templates {
			s.addTemplate(template, dir)
		}
		stacks = append(stacks, expanded)
	}
	generated := map[string]bool{}
	for _, expanded := range stacks {
		for _, unit := range expanded.units {
			if !generated[unit.Dir] && !s.IsTemplate(expanded.dir) {
				s.Units, generated[unit.Dir] = append(s.Units, unit), true
			}
		}
	}
	s.addUnits(top, slices.DeleteFunc(slices.Clone(unitDirs), func(dir string) bool {
		return generated[dir] || s.IsTemplate(dir)
	}))
	return s
}

func (s *Survey) addUnits(top string, dirs []string) {
	var units []Unit
	var files []*file
	for _, dir := range dirs {
		switch unit, c := s.reader.unit(dir, dir == top); {
		case c == nil:
			s.Units = append(s.Units, unit)
		case dir != top && c.needsValues():
			s.addTemplate(s.reader.Abs(dir), top)
		default:
			units, files = append(units, unit), append(files, c.file)
		}
	}
	for i, unit := range units {
		unit.IsIncluded = files[i].isIncluded
		if !unit.IsIncluded || holdsAModule(unit.Dir) {
			s.Units = append(s.Units, unit)
		}
	}
}

// addTemplate notes a template, unless that would hide the directory which uses it.
func (s *Survey) addTemplate(template, user string) {
	if template, err := filepath.EvalSymlinks(template); err == nil && !safefile.IsWithin(template, s.reader.Abs(user)) {
		s.templates[template] = true
	}
}

// IsTemplate reports whether dir is a template for stacks, or lies in one. Nothing is run there.
func (s Survey) IsTemplate(dir string) bool {
	for dir = s.reader.Abs(dir); len(s.templates) > 0 && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if s.templates[dir] {
			return true
		}
	}
	return false
}

// HasTemplates reports whether any directory is a template.
func (s Survey) HasTemplates() bool { return len(s.templates) > 0 }

// GeneratedAt returns the units that a stack above dir generates at or below it, if dir is part of a .terragrunt-stack.
func (r *Reader) GeneratedAt(dir string) []Unit {
	absolute := r.Abs(dir)
	above, found := outermostStack(absolute)
	if !found || !safefile.IsFile(filepath.Join(above, StackFile)) {
		return nil
	}
	return slices.DeleteFunc(r.stack(r.spell(above, dir)).units, func(unit Unit) bool {
		mayHoldIt := unit.Own == "" && safefile.IsWithin(r.Abs(unit.Dir), absolute)
		return !safefile.IsWithin(absolute, r.Abs(unit.Dir)) && !mayHoldIt
	})
}
