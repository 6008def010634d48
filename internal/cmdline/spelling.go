package cmdline

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// knownCommands is the top-level commands of OpenTofu and of Terraform. It also has lint,
// which no release has yet, because that likely name is one letter away from tofuw's list.
const knownCommands = "apply console destroy env fmt force-unlock get graph help import init lint login logout metadata " +
	"modules output plan providers push query refresh show stacks state taint test untaint validate version workspace"

// IsKnownCommand reports whether a word is one of OpenTofu's or Terraform's top-level commands.
func IsKnownCommand(word string) bool {
	for name := range strings.FieldsSeq(knownCommands) {
		if name == word {
			return true
		}
	}
	return false
}

// Meant lists the commands that a word most likely misspells, among own and the known commands. It is empty if none is close.
func Meant(word string, own []string) []string {
	if strings.HasPrefix(word, "-") {
		return nil
	}
	var closest []string
	fewest := len(word)
	for _, name := range slices.Concat(own, strings.Fields(knownCommands)) {
		allowed := 1
		if len(name) >= 6 {
			allowed = 2
		}
		switch count := mistakes(strings.ToLower(word), name); {
		case count > allowed || name == "lint":
		case count < fewest:
			fewest, closest = count, []string{name}
		case count == fewest:
			closest = append(closest, name)
		}
	}
	return closest
}

// mistakes is the edit distance, except that two swapped letters are one mistake.
func mistakes(word, name string) int {
	count := levenshtein.Distance(word, name, nil)
	if count == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(word))), slices.Sorted(slices.Values([]byte(name)))) {
		return 1
	}
	return count
}
