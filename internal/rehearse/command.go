package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"time"

	"tofuw/internal/environ"
	"tofuw/internal/privatedir"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
)

// commandOrders is what the stand-ins of one command of -run are told.
type commandOrders struct {
	// Self is this program, and Origin the directory that reports name the roots from.
	Self, Origin string
	// Entries is the directory in which each plan and each refusal leaves an entry.
	Entries string
}

// entry is one call that the report has to know of. It is empty for the plan of a root that keeps its release since the base.
type entry struct {
	Row     *report.Row
	Refusal string
	// NotInBase is the directory of a plan whose root the base lacks.
	NotInBase string
}

func (told *commandOrders) newEntry() string {
	return filepath.Join(told.Entries, fmt.Sprintf("%020d-%d.json", time.Now().UnixNano(), os.Getpid()))
}

// Streams is where the user's commands read and write.
type Streams struct {
	Input  io.Reader
	Output io.Writer
}

// Commands runs the user's own commands through the shell, one after another, and rehearses each plan that they make.
func Commands(ctx context.Context, tree *project.Tree, env environ.Variables, lines []string, options Options, streams Streams) (all report.Report, err error) {
	told := commandOrders{}
	var faults [5]error
	options.Dir, faults[0] = sandbox.Physical(options.Dir)
	told.Origin, faults[1] = sandbox.Physical(".")
	told.Self, faults[2] = os.Executable()
	env, faults[3] = options.redirectTerragrunt(env)
	_, faults[4] = options.chooser(tree)
	if err := cmp.Or(faults[:]...); err != nil {
		return all, err
	}
	// How many plans a command makes at a time is not known, so there is room for both programs of each.
	options.Parallel = cmp.Or(options.Parallel, max(1, programsAtATime()/2))
	r, err := start(tree, options, options.Parallel)
	if err != nil {
		return all, err
	}
	defer r.finish()
	for i, line := range lines {
		subject := "The command"
		if len(lines) > 1 { // Its text may hold a secret.
			subject = fmt.Sprintf("Command %d", i+1)
		}
		one, err := r.runCommand(ctx, told, env, line, streams)
		if err != nil {
			return all, err
		}
		for _, fault := range one.Faults {
			all.Faults = append(all.Faults, subject+" "+fault+".")
		}
		all.Roots, all.NotInBase = append(all.Roots, one.Roots...), append(all.NotInBase, one.NotInBase...)
	}
	all.NotInBase = slices.Compact(slices.Sorted(slices.Values(all.NotInBase)))
	slices.SortStableFunc(all.Roots, func(a, b report.Row) int { return cmp.Compare(a.Dir, b.Dir) })
	return all, nil
}

// runCommand runs one command. Each of its faults is the end of a sentence about it.
func (r *run) runCommand(ctx context.Context, told commandOrders, env environ.Variables, line string, streams Streams) (one report.Report, err error) {
	if told.Entries, err = r.folder.MakeDir(); err != nil {
		return one, err
	}
	names := slices.Clone(programNames)
	if lookPath(terragruntName, env) != "" { // Otherwise a script that looks for it would find one that is not there.
		names = append(names, terragruntName)
	}
	standIns, err := sandbox.MakeStandIns(r.folder, told.Entries, orders{Folder: r.folder.Path, Terms: r.terms, Command: &told}, names...)
	if err != nil {
		return one, err
	}
	command := privatedir.Shell(ctx, line)
	command.Dir, command.Env = r.Dir, standIns.First(withoutEngine(env))
	command.Stdin, command.Stdout, command.Stderr = streams.Input, streams.Output, streams.Output
	failed := r.folder.Run(command)
	if _, ran := errors.AsType[*osexec.ExitError](failed); ctx.Err() != nil || failed != nil && !ran && !errors.Is(failed, osexec.ErrWaitDelay) {
		return one, cmp.Or(ctx.Err(), failed)
	}
	files, err := os.ReadDir(told.Entries)
	plans := 0
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		switch e, _, err := sandbox.Load[entry](filepath.Join(told.Entries, file.Name())); {
		case err != nil:
			return one, err
		case e.Refusal == "":
			if plans++; e.Row != nil {
				one.Roots = append(one.Roots, *e.Row)
			} else if e.NotInBase != "" {
				one.NotInBase = append(one.NotInBase, e.NotInBase)
			}
		case !slices.Contains(one.Faults, e.Refusal):
			one.Faults = append(one.Faults, e.Refusal)
		}
	}
	if !command.ProcessState.Success() {
		one.Faults = append(one.Faults, "failed ("+command.ProcessState.String()+"), so it may have left plans out")
	} else if plans == 0 {
		one.Faults = append(one.Faults, "made no plan with the terraform or tofu that it finds on PATH")
	}
	return one, err
}
