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
	matched  []*Rule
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

// indexedView returns the same value for a view each time, so every question shares its indexes.
func (a *Analysis) indexedView(view *config.View) *indexedView {
	return &a.views[slices.Index(a.config, view)]
}

// files yields the module and test files, each with its module. It leaves out those that do not parse.
func (s *indexedView) files(yield func(*config.Module, *config.File) bool) {
	for _, module := range s.Modules {
		for _, file := range module.Files {
			if !file.Fault.Syntax && !yield(module, file) {
				return
			}
		}
	}
	for _, file := range s.Tests {
		if !file.Fault.Syntax && !yield(s.Root(), file) {
			return
		}
	}
}

// clueRules lists, in the table's order, the rules without an ID that match anywhere. There are seldom more than a few.
func (s *indexedView) clueRules() []*Rule {
	if s.matched == nil {
		matches := make([]bool, len(s.rules))
		for _, file := range s.files {
			for row := range file.MatchedRows() {
				matches[row] = true
			}
		}
		s.matched = []*Rule{}
		for row, rule := range s.rules {
			if matches[row] && rule.isClue() {
				s.matched = append(s.matched, rule)
			}
		}
	}
	return s.matched
}

// cluesOf lists a rule's matches in module and test files, apart from those that an override file replaces.
func (s *indexedView) cluesOf(rule *Rule) []clue {
	clues, known := s.clues[rule]
	if known || !slices.Contains(s.clueRules(), rule) {
		return clues
	}
	isWanted := func(row int) bool { return s.rules[row] == rule }
	for module, file := range s.files {
		for match := range file.Matches(isWanted) {
			if !module.Replaced(file, match.Condition.Owner) {
				clues = append(clues, clue{match, module, file})
			}
		}
	}
	if s.clues == nil {
		s.clues = map[*Rule][]clue{}
	}
	s.clues[rule] = clues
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
