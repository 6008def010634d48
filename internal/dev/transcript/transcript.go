// Package transcript reads the examples in a page of the manual, and compares the output that they show with the real one.
package transcript

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Cut stands for output that a page leaves out: any number of lines if it is alone, or else any part of its line.
const Cut = "…"

// A Block is a kind of example, named by the language of its code block.
type Block string

// The kinds of block.
const (
	// Console has commands that start with "$ " and go on after a backslash, each followed by its output.
	Console Block = "console"
	// Shell is one script that prints nothing.
	Shell Block = "sh"
	// File is a file to write. Its first line is a comment with its name.
	File Block = "hcl"
	// Pipeline has a job in each "script: [...]" line.
	Pipeline Block = "yaml"
	// Text asks nothing of the reader.
	Text Block = "text"
)

// A Step is one thing that a reader of the page does.
type Step struct {
	// Line is where the step starts in the page, counted from 1.
	Line int
	// Script is shell code.
	Script string
	Block  Block
	// Output is all that a command of a console block prints, apart from cuts.
	Output []string

	indent   string
	outputAt int
}

var (
	fence      = regexp.MustCompile("^( *)```(.*)$")
	fileName   = regexp.MustCompile(`^# ([\w./~-]+\.\w+)$`)
	gitLabJob  = regexp.MustCompile(`^ *script: \[(.*)\]$`)
	errorShown = regexp.MustCompile(`(?i)\berror:`)
)

// Steps returns what a page asks its reader to do, in order. A block that cannot be played is an error.
func Steps(page string) ([]Step, error) {
	var steps []Step
	lines := strings.Split(page, "\n")
	for at := 0; at < len(lines); at++ {
		opening := fence.FindStringSubmatch(lines[at])
		if opening == nil {
			continue
		}
		indent, block, first := opening[1], Block(opening[2]), at+1
		var body []string
		for at++; at < len(lines) && !fence.MatchString(lines[at]); at++ {
			body = append(body, strings.TrimPrefix(lines[at], indent))
		}
		found := stepsOfBlock(block, body)
		if len(found) == 0 && block != Text {
			return nil, fmt.Errorf("line %d: this block has nothing that can be played; see transcript.Block", first)
		}
		for _, step := range found {
			step.Line += first + 1
			step.outputAt += first
			step.Block, step.indent = block, indent
			steps = append(steps, step)
		}
	}
	return steps, nil
}

// stepsOfBlock counts lines from the block's first, as 0.
func stepsOfBlock(block Block, body []string) (steps []Step) {
	text := strings.Join(body, "\n")
	switch {
	case len(body) == 0:
	case block == Console:
		return commands(body)
	case block == Shell:
		return []Step{{Script: text}}
	case block == File:
		if name := fileName.FindStringSubmatch(body[0]); name != nil {
			contents := strings.Join(body[1:], "\n")
			return []Step{{Script: "cat >" + name[1] + " <<'END'\n" + contents + "\nEND"}}
		}
	case block == Pipeline:
		for at, line := range body {
			if job := gitLabJob.FindStringSubmatch(line); job != nil {
				steps = append(steps, Step{Line: at, Script: strings.ReplaceAll(job[1], ", ", "\n")})
			}
		}
	}
	return steps
}

func commands(body []string) (steps []Step) {
	for at := 0; at < len(body); {
		step := Step{Line: at, Script: strings.TrimPrefix(body[at], "$ ")}
		for at++; at < len(body) && strings.HasSuffix(step.Script, `\`); at++ {
			step.Script += "\n" + body[at]
		}
		step.outputAt = at
		for ; at < len(body) && !strings.HasPrefix(body[at], "$ "); at++ {
			step.Output = append(step.Output, body[at])
		}
		steps = append(steps, step)
	}
	return steps
}

// ShowsError reports whether the page says that the step fails.
func (s Step) ShowsError() bool { return slices.ContainsFunc(s.Output, errorShown.MatchString) }

// Matches reports whether the page shows these lines.
func (s Step) Matches(printed []string) bool {
	var pattern, text strings.Builder
	for _, line := range s.Output {
		if line == Cut {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(linePattern(line) + `\n`)
		}
	}
	for _, line := range printed {
		text.WriteString(line + "\n")
	}
	return regexp.MustCompile("^" + pattern.String() + "$").MatchString(text.String())
}

func linePattern(shown string) string { return strings.ReplaceAll(regexp.QuoteMeta(shown), Cut, ".*") }
