package config

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/syntax"
)

const ignoreDirective = "tofuw:ignore"

// Ignores finds the directives of a file, or of a piece of one. A directive covers its own line and, when it stands alone,
// the argument or block that starts on the next line that is not a comment.
func Ignores(file *syntax.File) []Ignore {
	if !bytes.Contains(file.Text(), []byte(ignoreDirective)) {
		return nil
	}
	lastLines := map[int]int{}
	extents(file, file.Body, lastLines)

	var found []Ignore
	waiting := 0
	for number, text := range file.Lines() {
		line := string(bytes.TrimSpace(text))
		for rule := range ignoredRules(line) {
			if len(found) < MaxMatches {
				found = append(found, Ignore{Rule: rule, From: number, To: number})
			}
		}
		if line == "" || line[0] == '#' || line[0] == '/' || strings.HasPrefix(line, `"//"`) {
			continue
		}
		for ; waiting < len(found); waiting++ {
			found[waiting].To = max(number, lastLines[number])
		}
	}
	return found
}

// ignoredRules yields the rules that a line's directives name. In JSON, one line may be the whole file.
func ignoredRules(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		inComment := false
		for text := range strings.SplitSeq(line, ignoreDirective) {
			if inComment {
				rules, _, _ := strings.Cut(strings.TrimLeft(text, ` "`), `"`)
				for rule := range strings.FieldsFuncSeq(rules, func(r rune) bool { return r == ' ' || r == '\t' || r == ',' }) {
					if !yield(rule) {
						return
					}
				}
			}
			inComment = inComment || strings.ContainsAny(text, "#/")
		}
	}
}

// extents maps the first line of each argument and block to its last.
func extents(file *syntax.File, body *hclsyntax.Body, lastLines map[int]int) {
	note := func(r hcl.Range) {
		first := file.Span(r).Line
		lastLines[first] = max(lastLines[first], file.Span(hcl.Range{Start: r.End}).Line)
	}
	for _, attribute := range syntax.Attributes(body) {
		note(attribute.SrcRange)
	}
	for _, block := range body.Blocks {
		note(block.Range())
		if block.Body != nil {
			extents(file, block.Body, lastLines)
		}
	}
}

// Ignored reports whether a directive silences the rule at a line.
func (f *File) Ignored(rule string, line int) bool {
	if len(f.Ignores) == 0 {
		return false
	}
	if f.ignored == nil {
		// Each range is extended to the furthest end of those that start before it, so a lookup has to check only one.
		f.ignored = slices.SortedFunc(slices.Values(f.Ignores), Ignore.compare)
		for i := 1; i < len(f.ignored); i++ {
			if earlier, ignore := f.ignored[i-1], &f.ignored[i]; earlier.Rule == ignore.Rule {
				ignore.To = max(ignore.To, earlier.To)
			}
		}
	}
	next, _ := slices.BinarySearchFunc(f.ignored, Ignore{Rule: rule, From: line + 1}, Ignore.compare)
	return next > 0 && f.ignored[next-1].Rule == rule && line <= f.ignored[next-1].To
}

func (i Ignore) compare(other Ignore) int {
	return cmp.Or(strings.Compare(i.Rule, other.Rule), cmp.Compare(i.From, other.From))
}
