package config

import (
	"bytes"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/syntax"
)

const ignoreDirective = "tofuw:ignore"

// Ignores finds the directives of a file. One covers its own line and, when it stands alone,
// the argument or block that starts on the next line that is not a comment.
func Ignores(file *syntax.File) []Ignore {
	if !bytes.Contains(file.Source, []byte(ignoreDirective)) {
		return nil
	}
	lastLines := map[int]int{}
	extents(file, file.Body, lastLines)

	var found []Ignore
	waiting, number := 0, 0
	for line := range strings.Lines(strings.TrimPrefix(string(file.Source), "\ufeff")) {
		number++
		line = strings.TrimSpace(line)
		if before, rules, ok := strings.Cut(line, ignoreDirective); ok && strings.ContainsAny(before, "#/") {
			for rule := range strings.FieldsFuncSeq(rules, func(r rune) bool { return strings.ContainsRune(" \t,\"", r) }) {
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
		if note(block.Range()); block.Body != nil {
			extents(file, block.Body, lastLines)
		}
	}
}

// Ignored reports whether a directive silences the rule at a line.
func (f *File) Ignored(rule string, line int) bool {
	for _, ignore := range f.Ignores {
		if ignore.Rule == rule && ignore.From <= line && line <= ignore.To {
			return true
		}
	}
	return false
}
