package preflight

import (
	"slices"

	"tofuw/internal/config"
)

// indexedView is a view, with the indexes that let a rule look beyond its own module.
// Each is built when it is first needed.
type indexedView struct {
	*config.View
	rules    []*Rule
	clues    map[*Rule][]clue
	byFolder map[*config.Folder]*config.Module
}

// clue is a match of a rule that has no ID. Such a rule reports nothing, and other rules look its matches up.
type clue struct {
	config.Match
	module *config.Module
	file   *config.File
}

func (r *Rule) isClue() bool { return r.ID == "" }

func (a *Analysis) indexedView(view *config.View) *indexedView {
	return &indexedView{View: view, rules: a.rules}
}

// cluesOf lists a rule's matches in module and test files, apart from those that an override file replaces.
func (s *indexedView) cluesOf(row *Rule) []clue {
	clues, known := s.clues[row]
	if known {
		return clues
	}
	gather := func(module *config.Module, files []*config.File) {
		for _, file := range files {
			for match := range file.Matches(func(i int) bool { return s.rules[i] == row }) {
				if !file.Fault.Syntax && !module.Replaced(file, match.Condition.Owner) {
					clues = append(clues, clue{match, module, file})
				}
			}
		}
	}
	for _, module := range s.Modules {
		gather(module, module.Files)
	}
	gather(s.Root(), s.Tests)
	if s.clues == nil {
		s.clues = map[*Rule][]clue{}
	}
	s.clues[row] = clues
	return clues
}

// hasClue reports whether a rule has a match in the folder with that related name.
func (s *indexedView) hasClue(row *Rule, folder *config.Folder, related string) bool {
	return slices.ContainsFunc(s.cluesOf(row), func(c clue) bool { return c.module.Folder == folder && c.Related == related })
}

// below returns the module of a folder and all that it calls, directly or not. A nil folder has none.
func (s *indexedView) below(top *config.Folder) map[*config.Module]bool {
	if s.byFolder == nil {
		s.byFolder = map[*config.Folder]*config.Module{}
		for _, module := range slices.Backward(s.Modules) {
			s.byFolder[module.Folder] = module
		}
	}
	reached := map[*config.Module]bool{}
	for queue := []*config.Folder{top}; len(queue) > 0; queue = queue[1:] {
		if module := s.byFolder[queue[0]]; module != nil && !reached[module] {
			reached[module] = true
			for _, callee := range module.Callees {
				queue = append(queue, callee)
			}
		}
	}
	return reached
}
