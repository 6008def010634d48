package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"tofuw/exec"
	"tofuw/internal/project"
	"tofuw/internal/rehearse"
)

func defineRehearse(flags *flag.FlagSet) action {
	var move rehearse.Move
	var selection project.Selection
	options := rehearse.Options{Env: os.Environ()}
	flags.StringVar(&move.From, "from", "", "the old `program`: terraform, a path or a release\n(default: Terraform if the root is still Terraform's, and otherwise the root's release)")
	flags.StringVar(&move.To, "to", "", "the new `release`, or resolved for the one that resolve picks\n(default: resolved when coming from Terraform, and otherwise the newest that can run the root)")
	flags.BoolVar(&selection.Recursive, "recursive", false, "rehearse every root module and Terragrunt unit below DIR")
	flags.IntVar(&options.Parallel, "parallel", min(2*runtime.NumCPU(), 8), "how many roots to rehearse at a time")
	flags.BoolVar(&options.StateExists, "state-exists", false, "vouch that every root has state, which the gcs, azurerm and kubernetes backends would otherwise create")
	flags.Func("backend-config", "a backend `setting` or file, as for init, in place of those of the last init; repeat it for more", func(setting string) error {
		options.BackendConfig = append(options.BackendConfig, setting)
		return nil
	})
	excludeFlag(flags, &selection)
	format := formatFlag(flags, rehearse.Formats)
	return func(a *app, dir string, operands []string) error {
		// Only what follows -- can start with a dash.
		if i := slices.IndexFunc(operands, func(word string) bool { return strings.HasPrefix(word, "-") }); i >= 0 {
			operands, options.PlanArgs = operands[:i], operands[i:]
		}
		if options.Parallel < 1 {
			return usageError{"-parallel must be at least 1"}
		}
		selection.Dirs = located(dir, operands)
		report, err := a.rehearse(dir, selection, move, options)
		if err != nil {
			return err
		}
		if err := report.Write(os.Stdout, *format); err != nil || report.ExitCode() == 0 {
			return err
		}
		return exitError{code: report.ExitCode()}
	}
}

func (a *app) rehearse(dir string, selection project.Selection, move rehearse.Move, options rehearse.Options) (rehearse.Report, error) {
	rehearsal, err := rehearse.New(options)
	if err != nil {
		return rehearse.Report{}, err
	}
	tree := a.tree(selection.Dirs[0])
	found, err := everyRoot(tree, selection)
	if err != nil {
		return rehearse.Report{}, err
	}
	ctx, stop := exec.Interruptible(context.Background(), os.Interrupt, syscall.SIGHUP)
	defer stop()
	roots, err := move.Roots(ctx, a.catalog, dir, found.Selected)
	if tree.Save(); err != nil {
		return rehearse.Report{}, err
	}
	defer a.ProgressEnds()
	report, err := rehearsal.Run(ctx, roots, func(done int) {
		a.Progress(fmt.Sprintf("rehearsed %d of %d", done, len(roots)), int64(done), int64(len(roots)))
	})
	if ctx.Err() != nil {
		err = exec.ErrInterrupted
	}
	return report, err
}
