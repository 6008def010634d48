package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"tofuw/internal/cmdline"
	"tofuw/internal/console"
	"tofuw/internal/discover"
	"tofuw/internal/finding"
	"tofuw/internal/manyroots"
	"tofuw/internal/project"
	"tofuw/internal/safefile"
	"tofuw/resolve"
)

const everyMinorVersion = "all"

// preflightFlags is the command line of tofuw preflight.
type preflightFlags struct {
	discover.Selection
	bar                                  manyroots.Threshold
	format                               *finding.Format
	version, from, base, baseline        string
	portable, fix, showDiff, unsafe, all bool
}

func definePreflight(flags *flag.FlagSet) action {
	c := &preflightFlags{format: formatFlag(flags, finding.Formats)}
	flags.StringVar(&c.version, "opentofu-version", "",
		"the `release` to check against: 1.11.5, 1.11, latest or min-required,\n"+
			"or all for a table of minor versions (default: what resolve picks)")
	flags.StringVar(&c.from, "from", "",
		"report what has changed since this `release` (default: the one that each root runs now)")
	flags.StringVar(&c.base, "base", "", "the `directory` of another checkout, such as a pull request's base;\n"+
		"only the roots whose release differs from the one there are checked")
	flags.BoolVar(&c.all, "all", false, "list every place and root, instead of a summary")
	flags.StringVar(&c.baseline, "baseline", "", "an earlier JSON `report`, whose findings no longer fail the check")
	flags.BoolVar(&c.Recursive, "recursive", false, "check every root module and Terragrunt unit at or below DIR")
	flags.BoolVar(&c.bar.Warnings, "strict", false, "exit 1 on warnings too")
	const failOnUsage = "with the `value` support, also exit 1 if a release is out of support or lacks a security fix,\n" +
		"or if tofuw cannot rule that out"
	flags.Func("fail-on", failOnUsage, func(value string) error {
		if value != "support" && value != "" {
			return errors.New("the only value is support")
		}
		c.bar.Support = value == "support"
		return nil
	})
	flags.BoolVar(&c.portable, "portable", false, "also report what Terraform refuses in the files that it reads")
	flags.BoolVar(&c.fix, "fix", false, "apply the automatic fixes, then report what is left")
	flags.BoolVar(&c.showDiff, "diff", false, "print the automatic fixes as a patch instead of the report, and change nothing")
	flags.BoolVar(&c.unsafe, "unsafe-fixes", false,
		"with -fix or -diff, include the fixes that can change what the configuration does")
	excludeFlag(flags, &c.Selection)
	fetchFlag(flags, &c.Selection)
	initFlag := func(name, usage string) {
		flags.Func(name, usage, func(value string) error {
			c.InitFlags = append(c.InitFlags, "-"+name+"="+value)
			return nil
		})
	}
	initFlag("backend-config", "a backend `setting` or file, as for init")
	initFlag("test-directory", "the `directory` of test files, as for init")
	return func(a *app, dir string, operands []string) error {
		c.WorkDir, c.Dirs = dir, located(dir, operands)
		if err := a.prepareFetch(&c.Selection); err != nil {
			return err
		}
		question, err := c.question(a)
		if err != nil {
			return err
		}
		baseline, err := c.readBaseline(dir)
		if err != nil {
			return err
		}
		c.bar.Index = a.catalog.Listed()
		return c.run(a, dir, question, baseline)
	}
}

func (c *preflightFlags) question(a *app) (q project.Question, err error) {
	switch {
	case c.unsafe && !c.fix && !c.showDiff:
		return q, usageError{"-unsafe-fixes needs -fix or -diff"}
	case c.version == everyMinorVersion && (c.fix || c.showDiff || c.baseline != ""):
		return q, usageError{"-fix, -diff and -baseline need one release, not all"}
	case c.base != "" && (c.from != "" || c.version != ""):
		return q, usageError{"-base cannot be combined with -from or -opentofu-version: the two checkouts give both releases"}
	case c.version != everyMinorVersion:
		q.Version, err = a.versionToCheck(c.version, "-opentofu-version")
		if err != nil {
			return q, err
		}
	}
	from, err := a.versionToCheck(c.from, "-from")
	if !from.IsZero() {
		q.From, err = from.Among(a.catalog.Judgeable())
	}
	q.Portable = c.portable
	return q, err
}

// versionToCheck reads a flag's version, and makes sure once, and not for each root, that some release matches it.
func (a *app) versionToCheck(text, flagName string) (resolve.Pin, error) {
	pin, err := versionArgument(text, flagName)
	if !pin.IsZero() {
		_, err = pin.Among(a.catalog.Judgeable())
	}
	return pin, err
}

func (c *preflightFlags) readBaseline(dir string) (finding.Baseline, error) {
	if c.baseline == "" {
		return finding.Baseline{}, nil
	}
	// The user named this file for tofuw alone, so it may be a pipe, such as <(git show main:known.json).
	file, err := os.Open(cmdline.Within(dir, c.baseline))
	if err != nil {
		return finding.Baseline{}, fmt.Errorf("-baseline: cannot %w", err)
	}
	defer file.Close()
	baseline, err := finding.ReadBaseline(file)
	if err != nil {
		err = fmt.Errorf("-baseline %s: %w\nWrite one with tofuw preflight -recursive -format json", c.baseline, err)
	}
	return baseline, err
}

func (c *preflightFlags) run(a *app, dir string, question project.Question, baseline finding.Baseline) error {
	tree := a.tree(c.Dirs[0])
	defer tree.Save()
	report, err := c.report(tree, dir, question)
	if err != nil {
		return err
	}
	var edits manyroots.Edits
	if c.fix || c.showDiff {
		edits.AddFixes(report.Findings, c.unsafe)
	}
	var fixErr error
	if c.showDiff {
		fixErr = edits.WriteDiff(os.Stdout)
		_ = a.tell(project.Ruling{Findings: finding.Where(report.Findings, (*finding.Finding).StoppedTheCheck)})
	} else {
		var made []manyroots.Edit
		made, fixErr = edits.Apply()
		for _, edit := range made {
			a.Say("fixed " + finding.Plural(edit.Count, "finding") + " in " + filepath.ToSlash(edit.Path))
		}
		if len(made) > 0 {
			report, err = c.report(tree.Afresh(), dir, question)
		}
	}
	if err != nil {
		return err
	}
	baseline.Apply(report.Findings, dir)
	report.Colour, report.Width = a.colours(os.Stdout), console.Width(os.Stdout)
	report.Base, report.All = wayFromWorkspace(), c.all
	if !c.showDiff {
		err = report.Write(os.Stdout, *c.format)
	}
	return cmp.Or(fixErr, err, finding.FirstUnchecked(report.Findings), exitIf(c.bar.Fails(report)))
}

func (c *preflightFlags) report(tree *project.Tree, dir string, question project.Question) (report *finding.Report, err error) {
	var base *project.Base
	if c.base != "" {
		base, err = tree.OpenBase(cmdline.Within(dir, c.base), dir, c.Dirs[0])
		if err != nil {
			return nil, err
		}
	}
	roots, err := discover.Roots(tree, c.Selection)
	switch {
	case err != nil:
		return nil, err
	case *c.format == finding.AsText && len(roots.Selected) == 0 && len(roots.Faults) == 1:
		return nil, roots.Err() // A report would only say it twice.
	case base != nil:
		return manyroots.PreflightSince(base, roots, question), nil
	case c.version == everyMinorVersion:
		return manyroots.PreflightMinorVersions(tree, roots, question), nil
	}
	return manyroots.Preflight(roots, question), nil
}

// wayFromWorkspace lets GitHub place annotations when a job runs below the top of the repository.
func wayFromWorkspace() string {
	top := os.Getenv("GITHUB_WORKSPACE")
	if top == "" {
		return ""
	}
	if way, err := filepath.Rel(safefile.Physical(top), safefile.Physical(".")); err == nil && filepath.IsLocal(way) {
		return way
	}
	return ""
}
