// Package conformance holds small configurations, and what real binaries did with them. See README.md.
package conformance

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"
	"github.com/rogpeppe/go-internal/txtar"

	"tofuw/internal/release"
)

//go:embed cases
var embedded embed.FS

// ResultsFile is the record's path from the top of the checkout.
const ResultsFile = "internal/dev/conformance/cases/results.tsv"

// Case is one configuration with one construct at issue.
type Case struct {
	Name, Rule string
	// At is where the construct is, as file:line or "command-line"; Also has "rule file:line" for others
	// that could not be avoided.
	At                       string
	Also                     []string
	NearMiss, Warns, Fixable bool
	Steps                    [][]string
	Env                      []string
	// AcceptedIf matches an error which shows that the construct was accepted and only a service was missing.
	AcceptedIf string
	// Harmful is a command that runs, but loses or exposes data, and so may be stopped.
	Harmful string
	Files   []txtar.File
}

// Cases returns every case, by name.
func Cases() ([]Case, error) {
	paths, err := fs.Glob(embedded, "cases/*.txtar")
	var cases []Case
	for _, path := range paths {
		data, _ := embedded.ReadFile(path) // It was just listed.
		c, err := ParseCase(strings.TrimSuffix(filepath.Base(path), ".txtar"), txtar.Parse(data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		cases = append(cases, c)
	}
	return cases, err
}

// ParseCase reads a case from its archive.
func ParseCase(name string, archive *txtar.Archive) (Case, error) {
	c, steps := Case{Name: name, Files: archive.Files}, "init; plan"
	for line := range strings.Lines(string(archive.Comment)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "rule":
			c.Rule = value
		case "at":
			c.At = value
		case "also":
			c.Also = append(c.Also, value)
		case "near-miss":
			c.NearMiss = true
		case "warns":
			c.Warns = true
		case "fixable":
			c.Fixable = true
		case "steps":
			steps = value
		case "env":
			c.Env = append(c.Env, value)
		case "harmful":
			c.Harmful = value
		case "accepted-if":
			c.AcceptedIf = value
		}
	}
	for step := range strings.SplitSeq(steps, ";") {
		args, err := shellwords.Parse(step)
		if err != nil {
			return c, err
		}
		c.Steps = append(c.Steps, args)
	}
	return c, nil
}

// Write lays the case's files out in dir.
func (c Case) Write(dir string) error {
	return txtar.Write(&txtar.Archive{Files: c.Files}, dir)
}

// StepName is how the record names a step: by its command's first word.
func StepName(args []string) string {
	return args[slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-chdir=") })]
}

// Binary names a binary in the record, such as tofu-1.9.1 or terraform-1.15.5.
type Binary string

// IsTerraform reports whether the binary is Terraform.
func (b Binary) IsTerraform() bool { return strings.HasPrefix(string(b), "terraform-") }

// Version is the binary's version. A development build counts as its release.
func (b Binary) Version() release.Version {
	_, text, _ := strings.Cut(string(b), "-")
	v, _ := release.Parse(strings.TrimSuffix(text, "-dev"))
	return v
}

// Result is what one binary did with one case.
type Result struct {
	Case   string
	Binary Binary
	// Step is the step that it refused, or empty; Error is the first line of the refusal.
	Step, Error string
}

// Record is the recorded results.
type Record []Result

const recordHeader = "case\tbinary\tverdict\tstep\terror\n"

// Recorded returns the record.
func Recorded() (Record, error) {
	data, err := embedded.ReadFile("cases/results.tsv")
	var record Record
	for line := range strings.Lines(strings.TrimPrefix(string(data), recordHeader)) {
		fields := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		if len(fields) != 5 {
			return nil, fmt.Errorf("results.tsv: malformed row %q", line)
		}
		record = append(record, Result{fields[0], Binary(fields[1]), fields[3], fields[4]})
	}
	return record, err
}

// Of lists the results of one case.
func (r Record) Of(name string) Record {
	return slices.DeleteFunc(slices.Clone(r), func(result Result) bool { return result.Case != name })
}

// Nearest returns the result to expect of a binary: that of its own line, or else of the last line before it.
func (r Record) Nearest(binary Binary) (nearest Result, found bool) {
	for _, result := range r {
		theirs, wanted := result.Binary.Version(), binary.Version()
		isNoLater := theirs.MinorVersion() == wanted.MinorVersion() || release.Compare(theirs, wanted) < 0
		if result.Binary.IsTerraform() == binary.IsTerraform() && isNoLater {
			nearest, found = result, true
			if result.Binary == binary {
				break
			}
		}
	}
	return nearest, found
}

// Save merges results into the record, and writes it.
func (r Record) Save(path string, results []Result) error {
	order := func(a, b Result) int {
		tool := func(r Result) int { return strings.Index(string(r.Binary), "-") } // tofu before terraform.
		return cmp.Or(cmp.Compare(a.Case+".", b.Case+"."), cmp.Compare(tool(a), tool(b)),
			release.Compare(a.Binary.Version(), b.Binary.Version()))
	}
	merged := slices.Concat(results, r)
	slices.SortStableFunc(merged, order)
	text := []byte(recordHeader)
	for _, result := range slices.CompactFunc(merged, func(a, b Result) bool { return order(a, b) == 0 }) {
		verdict := "ok"
		if result.Step != "" {
			verdict = "refused"
		}
		text = fmt.Appendf(text, "%s\t%s\t%s\t%s\t%s\n", result.Case, result.Binary, verdict, result.Step, result.Error)
	}
	return os.WriteFile(path, text, 0o644)
}
