package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/discover"
	"tofuw/internal/project"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/script"
	"tofuw/internal/rehearse/standin"
)

// rehearseFlags is the command line of tofuw rehearse.
type rehearseFlags struct {
	options   rehearse.Options
	selection discover.Selection
	commands  []string
}

func defineRehearse(flags *flag.FlagSet) action {
	c := &rehearseFlags{}
	flags.StringVar(&c.options.Move.From, "from", "",
		"the old `program`: terraform, a path or a release\n(default: what runs the root today)")
	flags.StringVar(&c.options.Move.To, "to", "", "the new `release`, or the word resolved for the one that resolve picks\n"+
		"(default: resolved, or the newest that can run the root if resolved is what runs it today)")
	flags.StringVar(&c.options.Move.Base, "base", "", "the `directory` of another checkout, such as a pull request's base;\n"+
		"each root whose release differs is rehearsed from the release there to the one here")
	const runUsage = "run your own `command` through the shell, and rehearse each plan that it makes (repeatable)"
	flags.Func("run", runUsage, func(line string) error {
		c.commands = append(c.commands, line)
		return nil
	})
	flags.BoolVar(&c.selection.Recursive, "recursive", false, "rehearse every root module and Terragrunt unit below DIR")
	flags.IntVar(&c.options.Parallel, "parallel", 0,
		"how many roots to rehearse at a time (default: what the cores and the memory allow)")
	flags.BoolVar(&c.options.StateExists, "state-exists", false, "confirm that each root has state in the default workspace;\n"+
		"if one has none, the gcs, azurerm and kubernetes backends create it")
	flags.BoolVar(&c.options.AllowEmpty, "allow-empty", false, "count two plans of an empty state as the same")
	const backendUsage = "a backend `setting` or file, as for init, instead of those of the last init (repeatable)"
	flags.Func("backend-config", backendUsage, func(setting string) error {
		c.options.BackendConfig = append(c.options.BackendConfig, setting)
		return nil
	})
	excludeFlag(flags, &c.selection)
	format := formatFlag(flags, report.Formats)
	return func(a *app, dir string, operands []string) error {
		// Only what follows -- can start with a dash.
		if i := slices.IndexFunc(operands, func(word string) bool { return strings.HasPrefix(word, "-") }); i >= 0 {
			operands, c.options.PlanArgs = operands[:i], operands[i:]
		}
		c.options.Move.Dir, c.selection.WorkDir, c.selection.Dirs = dir, dir, located(dir, operands)
		if err := c.check(flags, operands); err != nil {
			return err
		}
		outcome, err := c.rehearse(a)
		if err != nil {
			return err
		}
		if err := outcome.Write(os.Stdout, *format); err != nil || outcome.ExitCode() == 0 {
			return err
		}
		return exitError{code: outcome.ExitCode()}
	}
}

func (c *rehearseFlags) check(flags *flag.FlagSet, operands []string) error {
	switch _, nested := standin.Find(os.Args[0], os.Environ()); {
	case nested:
		return script.ErrNested
	case isGiven(flags, "parallel") && c.options.Parallel < 1:
		return usageError{"-parallel must be at least 1"}
	case len(c.commands) == 0:
		return c.options.Check(os.Environ())
	case len(operands)+len(c.options.PlanArgs)+len(c.options.BackendConfig)+len(c.selection.Exclude) > 0 ||
		c.selection.Recursive:
		return usageError{"with -run, the command chooses the directories, the backends and the arguments of plan\n" +
			"Put the whole command in quotes"}
	}
	return nil
}

func (c *rehearseFlags) rehearse(a *app) (outcome report.Report, err error) {
	ctx, stop := rehearse.Interruptible()
	defer stop()
	defer func() {
		a.ProgressEnds()
		if ctx.Err() != nil {
			err = exec.ErrInterrupted
		}
	}()
	tree := a.tree(c.selection.Dirs[0])
	defer func() { outcome.StartedIn = tree.PlaceInCheckout() }()
	if len(c.commands) > 0 {
		shell := script.Shell{Env: os.Environ(), Input: os.Stdin, Output: os.Stderr}
		return script.Rehearse(ctx, tree, shell, c.commands, c.options)
	}
	found, err := everyRoot(tree, c.selection)
	if err != nil {
		return outcome, err
	}
	return rehearse.Roots(ctx, tree, found.Selected, c.options, func(done, total int) {
		a.Progress(fmt.Sprintf("rehearsed %d of %d", done, total), int64(done), int64(total))
	})
}

// standIn answers a call that was meant for another program, such as terraform, and that a rehearsal has redirected
// to tofuw. It leaves tofuw's own commands to run as usual.
func standIn(args []string) (result exec.Result, served bool) {
	process, found := standin.Find(os.Args[0], os.Environ())
	if !found {
		return result, false
	}
	if _, _, isOwn := ownCommand(cmdline.Parse(args, os.Getenv).Rest); isOwn && !process.StandsForAll() {
		return result, false
	}
	a := newApp(manner{silent: true})
	answer := rehearse.Answer
	if process.Set.Role == standin.ForScript {
		answer = script.Answer
	}
	result, err := answer(process, args, func(env project.Environment) *project.Tree {
		return project.NewTree(a.catalog, ".", env)
	})
	if err != nil {
		printLines("error: " + err.Error())
		result = exec.Result{Code: 1}
	}
	return result, true
}
