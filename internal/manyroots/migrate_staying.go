package manyroots

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"tofuw/internal/discover"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/safefile"
	"tofuw/lockfile"
)

// This file keeps a migration's edits away from the roots that stay.
// They may share modules and lock files with the roots that move.

// stayingFiles knows which of the files that a migration would edit are used by a root that stays.
type stayingFiles struct {
	// users maps each such file's physical path to a root that stays and uses it, or to "" if there is none.
	users map[string]string
	// physical remembers the physical path of each path as written, since many roots load the same modules.
	physical map[string]string
	added    map[*project.Root]bool
}

func newStayingFiles(edited []string) *stayingFiles {
	s := &stayingFiles{users: map[string]string{}, physical: map[string]string{}, added: map[*project.Root]bool{}}
	for _, path := range edited {
		s.users[s.physicalPath(path)] = ""
	}
	return s
}

func (s *stayingFiles) physicalPath(path string) string {
	if s.physical[path] == "" {
		s.physical[path] = safefile.Physical(path)
	}
	return s.physical[path]
}

// userOf names a root that stays and uses the file. It is empty if there is none.
func (s *stayingFiles) userOf(path string) string { return s.users[s.physicalPath(path)] }

// add notes the files of roots that stay.
func (s *stayingFiles) add(roots ...*project.Root) {
	for _, root := range roots {
		if s.added[root] || len(s.users) == 0 {
			continue
		}
		s.added[root] = true
		for _, path := range filesOf(root) {
			path = s.physicalPath(path)
			if user, isEdited := s.users[path]; isEdited && user == "" {
				s.users[path] = nameOf(root.Dir)
			}
		}
	}
}

// filesOf lists the lock file of a root, and every file that any release or Terraform loads for it.
func filesOf(root *project.Root) []string {
	paths := []string{cmp.Or(root.Lock().Path, filepath.Join(root.Dir, lockfile.Name))}
	for _, view := range root.Config() {
		for _, file := range view.Files() {
			paths = append(paths, file.Path)
		}
		for _, module := range view.Modules {
			for _, template := range module.Templates {
				paths = append(paths, template.File.Path)
			}
		}
	}
	return paths
}

// blockSharers notes the files of the candidates that stay. A candidate that needs an edit in one of those stays too.
// It reports whether it stopped any candidate from moving.
func (s *stayingFiles) blockSharers(candidates []candidate, unsafe bool) bool {
	for _, c := range candidates {
		if c.stays() {
			s.add(c.root)
		}
	}
	found := false
	for _, c := range candidates {
		if c.stays() {
			continue
		}
		needed := c.edits(finding.Errors(c.decision.Findings), unsafe)
		if i := slices.IndexFunc(needed, func(path string) bool { return s.userOf(path) != "" }); i >= 0 {
			c.block(fmt.Sprintf("it needs an edit in a file that another root uses (%s), and %s is not moved. Move both at once",
				nameOf(needed[i]), s.userOf(needed[i])))
			found = true
		}
	}
	if found {
		s.blockSharers(candidates, unsafe)
	}
	return found
}

// edits lists the files that moving the root changes: its lock file, and those with a fix for one of the findings.
func (c candidate) edits(findings []finding.Finding, unsafe bool) (paths []string) {
	if c.lock.Count > 0 {
		paths = append(paths, c.lock.Path)
	}
	for _, f := range findings {
		if f.IsFixable(unsafe) {
			paths = append(paths, f.Place.File)
		}
	}
	return paths
}

// rootsAround finds the roots outside the directories that are migrated, since they may call the same modules.
// It searches the directories' git repositories. Outside git, it searches the nearest directory that contains
// the migrated one, the edited files and the working directory.
func rootsAround(tree *project.Tree, dirs, edited []string) []*project.Root {
	tops := outermost(dirs)
	isInTops := func(path string) bool {
		return slices.ContainsFunc(tops, func(top string) bool { return safefile.IsWithin(top, path) })
	}
	var areas []string
	for _, top := range tops {
		area := repositoryOf(top)
		if area == "" {
			area = neighbourhood(top, append([]string{"."}, edited...))
		}
		if !isInTops(area) {
			areas = append(areas, area)
		}
	}
	areas = outermost(areas)
	spell := spelledAs(dirs[0])
	selection := discover.Selection{Recursive: true}
	for _, area := range areas {
		selection.Dirs = append(selection.Dirs, spell(area))
	}
	found, _ := discover.Roots(tree, selection) // Only a pattern or a fetch can fail.
	roots := append(bystanders(tree, areas, spell, found.Selected, nil), found.Selected...)
	return slices.DeleteFunc(roots, func(root *project.Root) bool { return isInTops(safefile.Physical(root.Dir)) })
}

// neighbourhood is the nearest directory at or above top that holds the paths too,
// as long as that is not the home or the whole disk.
func neighbourhood(top string, paths []string) string {
	for _, path := range paths {
		dir, path := top, safefile.Physical(path)
		for !safefile.IsWithin(dir, path) && !holdsEverything(dir) {
			dir = filepath.Dir(dir)
		}
		if !holdsEverything(dir) {
			top = dir
		}
	}
	return top
}
