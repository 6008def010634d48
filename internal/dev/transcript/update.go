package transcript

import (
	"regexp"
	"slices"
	"strings"
)

// Update returns the page with the step's output replaced by what was printed, cut in the same places.
// The steps that follow move, so update a page from its end.
func (s Step) Update(page string, printed []string) string {
	var output []string
	for _, line := range s.recut(printed) {
		output = append(output, strings.TrimRight(s.indent+line, " "))
	}
	lines := strings.Split(page, "\n")
	return strings.Join(slices.Replace(lines, s.outputAt, s.outputAt+len(s.Output), output...), "\n")
}

// recut puts the most similar printed line in the place of each shown one, and a cut where the page had one.
func (s Step) recut(printed []string) (output []string) {
	isCutting := false
	skip := func(lines []string) {
		if isCutting {
			output = append(output, Cut)
		} else {
			output = append(output, lines...)
		}
	}
	for _, shown := range s.Output {
		if shown == Cut {
			isCutting = true
			continue
		}
		at, line := closest(shown, printed)
		if at < 0 {
			continue
		}
		skip(printed[:at])
		output = append(output, line)
		printed, isCutting = printed[at+1:], false
	}
	skip(printed)
	return output
}

// closest finds the line that a shown one stands for, and returns how to show it now. It gives -1 if none shares a word.
func closest(shown string, printed []string) (at int, line string) {
	if at := slices.IndexFunc(printed, regexp.MustCompile("^"+linePattern(shown)+"$").MatchString); at >= 0 {
		return at, shown
	}
	at, most := -1, 0
	for i, candidate := range printed {
		words := strings.Fields(candidate)
		shared := slices.DeleteFunc(strings.Fields(shown), func(word string) bool { return !slices.Contains(words, word) })
		if len(shared) > most {
			at, line, most = i, candidate, len(shared)
		}
	}
	return at, line
}
