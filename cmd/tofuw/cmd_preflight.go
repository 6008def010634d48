package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/diff"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/lockfile"
	"tofuw/preflight"
	"tofuw/resolve"
)

const everyLine = "all"

// check is one run of tofuw preflight.
type check struct {
	*app
	version, format              string
	recursive, strict, portable  bool
	fix, showDiff, unsafe, plain bool
	// initFlags is passed on to the init that is being imagined.
	initFlags []string
	pin       resolve.Pin
	// judgeable is the releases that -opentofu-version chooses from.
	judgeable []release.Version
}

func definePreflight(flags *flag.FlagSet) action {
	var c check
	flags.StringVar(&c.version, "opentofu-version", "", "the `release` to judge: 1.11.5, 1.11, latest, or all for a table of lines (default: what resolve picks)")
	flags.StringVar(&c.format, "format", string(finding.AsText), "the report's `format`: text, json, sarif, github or markdown")
	flags.BoolVar(&c.recursive, "recursive", false, "check every root module at or below DIR")
	flags.BoolVar(&c.strict, "strict", false, "exit 1 on warnings too")
	flags.BoolVar(&c.portable, "portable", false, "also report what Terraform refuses in the files that it reads")
	flags.BoolVar(&c.fix, "fix", false, "apply the mechanical fixes, then report what is left")
	flags.BoolVar(&c.showDiff, "diff", false, "print the mechanical fixes in place of the report, and change nothing")
	flags.BoolVar(&c.unsafe, "unsafe-fixes", false, "with -fix or -diff, include the fixes that can change the meaning")
	flags.BoolVar(&c.plain, "no-color", false, "print no colour")
	flags.BoolFunc("json", "short for -format json", func(string) error { c.format = string(finding.AsJSON); return nil })
	for name, usage := range map[string]string{"backend-config": "a `setting` or file, as init takes it", "test-directory": "the `directory` of test files, as init takes it"} {
		flags.Func(name, usage, func(value string) error { c.initFlags = append(c.initFlags, "-"+name+"="+value); return nil })
	}
	return func(a *app, dir string, operands []string) error {
		c.app, a.noColor = a, c.plain
		if len(operands) == 0 {
			operands = []string{"."}
		}
		for i, operand := range operands {
			operands[i] = cmdline.Within(dir, operand)
		}
		return c.run(operands)
	}
}

func (c *check) validate() (err error) {
	switch {
	case !slices.Contains(finding.Formats, finding.Format(c.format)):
		return usageError{fmt.Sprintf("-format %q is not one of %s", c.format, finding.Formats)}
	case c.unsafe && !c.fix && !c.showDiff:
		return usageError{"-unsafe-fixes needs -fix or -diff"}
	case c.version == everyLine && (c.fix || c.showDiff):
		return usageError{"-fix and -diff need one release to fix for, not all"}
	case c.version != "" && c.version != everyLine:
		c.pin, err = resolve.ParsePin(c.version, "-opentofu-version")
	}
	return err
}

func (c *check) run(dirs []string) error {
	if err := c.validate(); err != nil {
		return err
	}
	if c.version != "" {
		c.judgeable = release.Sorted(release.BuiltIn(), c.knownReleases())
	}
	c.silent = c.format != string(finding.AsText)
	report := c.report(dirs)
	if c.fix || c.showDiff {
		changed, err := c.repair(report.Findings)
		if err != nil {
			return err
		}
		if changed {
			report = c.report(dirs)
		}
	}
	if c.showDiff {
		c.show(slices.DeleteFunc(slices.Clone(report.Findings), func(f finding.Finding) bool { return f.Rule != finding.Unreadable }))
	} else if err := report.Write(os.Stdout, finding.Format(c.format)); err != nil {
		return err
	}
	return c.verdict(report)
}

func (c *check) verdict(report *finding.Report) error {
	if i := slices.IndexFunc(report.Findings, func(f finding.Finding) bool { return f.Rule == finding.Unreadable }); i >= 0 {
		first := report.Findings[i]
		return fmt.Errorf("could not check %s: %s", first.Place, first.Title)
	}
	fails := finding.Count(report.Findings, finding.Error) > 0 || c.strict && finding.Count(report.Findings, finding.Warning) > 0
	if report.Lines != nil {
		fails = !slices.ContainsFunc(report.Lines, func(line finding.Line) bool { return line.Runs && (!c.strict || line.Warnings == 0) }) ||
			slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Release == finding.Terraform && f.Severity == finding.Error })
	}
	if fails {
		return exitError{code: 1}
	}
	return nil
}

// repair applies or shows the mechanical fixes.
func (c *check) repair(findings []finding.Finding) (changed bool, err error) {
	repairs, err := preflight.Repairs(findings, c.unsafe)
	if err != nil {
		return false, err
	}
	for _, repair := range repairs {
		name := finding.Printable(filepath.ToSlash(repair.Path))
		if c.showDiff {
			_, err = os.Stdout.Write(diff.Diff("a/"+name, repair.Before, "b/"+name, repair.After))
		} else if err = safefile.Rewrite(repair.Path, repair.After); err == nil {
			changed = true
			c.sayf("fixed %s in %s", finding.Plural(len(repair.Fixed), "finding"), name)
		}
		if err != nil {
			return changed, fmt.Errorf("cannot fix %s: %w", name, err)
		}
	}
	return changed, nil
}

func (c *check) report(dirs []string) *finding.Report {
	report := &finding.Report{Colour: c.colours(os.Stdout), Base: wayFromWorkspace()}
	w := &workspace{app: c.app, dir: physical(dirs[0])}
	defer w.save()
	var lines []release.Version
	if c.version == everyLine {
		lines = newestOfEachLine(c.judgeable)
	}
	byLine := make([][]finding.Finding, len(lines))
	for _, dir := range dirs {
		roots, err := c.roots(w, dir)
		if err != nil {
			report.Findings = append(report.Findings, unreadable(dir, err))
		}
		for _, root := range roots {
			if !slices.ContainsFunc(report.Roots, func(r finding.Root) bool { return r.Dir == filepath.ToSlash(root) }) {
				c.checkRoot(w, root, report, lines, byLine)
			}
		}
	}
	for i, v := range lines {
		findings := preflight.OnceEach(finding.Sorted(byLine[i]))
		line := finding.Line{Line: v.Line(), Release: v.String(), HeldBackBy: []string{}, Warnings: finding.Count(findings, finding.Warning)}
		for _, f := range findings {
			if f.Severity == finding.Error {
				line.HeldBackBy = append(line.HeldBackBy, f.Rule+" at "+f.Place.String())
				report.Findings = append(report.Findings, f)
			}
		}
		line.Runs = len(line.HeldBackBy) == 0
		report.Lines = append(report.Lines, line)
	}
	report.Findings = preflight.OnceEach(finding.Sorted(report.Findings))
	return report
}

func unreadable(dir string, err error) finding.Finding {
	return finding.Finding{Rule: finding.Unreadable, Severity: finding.Error, Place: finding.Place{File: dir}, Title: err.Error(), Brief: true}
}

func (c *check) roots(w *workspace, dir string) ([]string, error) {
	call, err := initCall(dir, c.initFlags...)
	if err != nil {
		return nil, errors.Unwrap(err) // The finding's place names the directory.
	}
	request := func(dir string) config.Request {
		call.Dir = dir
		return config.RequestFor(call, os.Getenv)
	}
	top := call.Dir
	if c.recursive {
		if roots := w.files().Roots(top, request); len(roots) > 0 {
			return roots, nil
		}
	} else if loaded := w.files().Load(request(top)); !loaded.Empty() || len(loaded[0].Tests) > 0 {
		return []string{top}, nil
	}
	if _, err := os.ReadDir(top); err != nil {
		return nil, errors.Unwrap(err)
	}
	return nil, errors.New("it holds no .tf or .tofu file")
}

func (c *check) checkRoot(w *workspace, dir string, report *finding.Report, lines []release.Version, byLine [][]finding.Finding) {
	p, v, err := c.openRoot(w, dir)
	if err != nil {
		report.Findings = append(report.Findings, unreadable(dir, err))
		return
	}
	analysis := p.analyse()
	root := finding.Root{Dir: filepath.ToSlash(dir), Unchecked: p.config.For(v).Unchecked}
	report.Findings = append(report.Findings, analysis.Faults(v)...)
	if c.portable {
		report.Findings = append(append(report.Findings, analysis.Portable()...), analysis.Faults(release.First)...)
	}
	if lines == nil {
		root.Release = v.String()
		lock := p.lockFile(v)
		report.Findings = append(report.Findings, slices.Concat(analysis.Check(p.target(v)), lock.Faults(), c.enabled(lock.Findings(lockfile.Untouched, false)))...)
	}
	for i, line := range lines {
		byLine[i] = append(byLine[i], analysis.Check(p.target(line))...)
		for _, fault := range analysis.Faults(line) {
			byLine[i], report.Findings = append(byLine[i], fault), append(report.Findings, fault)
		}
	}
	report.Roots = append(report.Roots, root)
}

// openRoot returns a root module and the release to judge it on.
func (c *check) openRoot(w *workspace, dir string) (*project, release.Version, error) {
	call, err := initCall(dir, c.initFlags...)
	if err != nil {
		return nil, release.Version{}, err
	}
	p, pinErr := w.open(call)
	p.request.Replacing = false
	if c.version != "" {
		v, err := c.pin.Among(c.judgeable)
		return p, v, err
	}
	if pinErr != nil {
		return nil, release.Version{}, pinErr
	}
	// A conflict shows as a finding on the best guess.
	choice, err := c.choose(p, useList)
	return p, choice.Version, err
}

func newestOfEachLine(versions []release.Version) []release.Version {
	var newest []release.Version
	for _, v := range slices.Backward(versions) {
		if v.Stable() && (len(newest) == 0 || newest[len(newest)-1].Line() != v.Line()) {
			newest = append(newest, v)
		}
	}
	slices.Reverse(newest)
	return newest
}

// wayFromWorkspace lets GitHub place annotations when a job runs below the top of the repository.
func wayFromWorkspace() string {
	top := os.Getenv("GITHUB_WORKSPACE")
	cwd, err := os.Getwd()
	if top == "" || err != nil {
		return ""
	}
	if way, err := filepath.Rel(physical(top), physical(cwd)); err == nil && filepath.IsLocal(way) {
		return way
	}
	return ""
}
