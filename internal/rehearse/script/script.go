// Package script rehearses through the user's own command, which is what -run does.
//
// The command runs in the real tree, with stand-ins for terraform and tofu. They run the old program for each call
// that is known not to write state, refuse the others, and have package rehearse judge each plan.
package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"slices"
	"strconv"

	"tofuw/exec"
	"tofuw/internal/environ"
	"tofuw/internal/privatedir"
	"tofuw/internal/project"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/standin"
	"tofuw/internal/safefile"
)

// orders is what the stand-ins of a command are told.
type orders struct {
	RunSettings rehearse.RunSettings
	// Self is this program, and Origin the directory that reports name the roots from.
	Self, Origin string
	Programs     programs
	// BelowTerragrunt is set for the stand-ins that Terragrunt is given.
	BelowTerragrunt bool
}

// planNote tells the report of one plan. It is empty for a root that keeps its release since the base.
type planNote struct {
	Row *report.Row
	// Proposed is the new program, if it was found.
	Proposed rehearse.Program
	// OldFailed is set if the command's own plan failed, on the old program.
	OldFailed bool
	// Either of these is the directory of a plan that has no row:
	// the base lacks its root, or it has one program on both sides.
	NotInBase, SameProgram string
}

const planNotes standin.Kind = "plan"

// ErrNested is for a rehearsal that a command of -run starts.
// Its plans would be rehearsed in their turn, perhaps without end.
var ErrNested = errors.New("tofuw rehearse cannot run inside another rehearsal's -run command\n" +
	"Give -run the command that plans")

// Shell is where the user's commands run.
type Shell struct {
	Env    environ.Variables
	Input  io.Reader
	Output io.Writer
}

// Rehearse runs the user's commands through the shell, one after another, and rehearses each plan that they make.
func Rehearse(
	ctx context.Context, tree *project.Tree, shell Shell, lines []string, options rehearse.Options,
) (report.Report, error) {
	r, err := start(tree, shell, options)
	if err != nil {
		return report.Report{}, err
	}
	defer r.run.Finish()
	var all report.Report
	for i, line := range lines {
		subject := "The command"
		if len(lines) > 1 { // Its text may hold a secret.
			subject = fmt.Sprintf("Command %d", i+1)
		}
		one, err := r.rehearse(ctx, line)
		if err != nil {
			return all, err
		}
		for _, fault := range one.Faults {
			all.Faults = append(all.Faults, subject+" "+fault+".")
		}
		all.Roots = append(all.Roots, one.Roots...)
		all.NotInBase = append(all.NotInBase, one.NotInBase...)
		all.SameProgram = append(all.SameProgram, one.SameProgram...)
	}
	all.NotInBase = slices.Compact(slices.Sorted(slices.Values(all.NotInBase)))
	all.SameProgram = slices.Compact(slices.Sorted(slices.Values(all.SameProgram)))
	slices.SortStableFunc(all.Roots, func(a, b report.Row) int { return cmp.Compare(a.Dir, b.Dir) })
	return all, nil
}

// runner is what the commands of one rehearsal share.
type runner struct {
	run   *rehearse.Run
	told  orders
	shell Shell
}

func start(tree *project.Tree, shell Shell, options rehearse.Options) (*runner, error) {
	shell.Env = redirectTerragrunt(&options.Move, shell.Env)
	r := &runner{shell: shell, told: orders{Programs: programsOn(shell.Env)}}
	options.Move.Dir, r.told.Origin = safefile.Physical(options.Move.Dir), safefile.Physical(".")
	if _, err := options.Move.Chooser(tree); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// How many plans a command makes at a time is not known, so there is room for both programs of each.
	options.Parallel = cmp.Or(options.Parallel, max(1, rehearse.ProgramsAtATime()/2))
	run, err := rehearse.Start(tree, options, options.Parallel)
	if err != nil {
		return nil, err
	}
	r.run, r.told.RunSettings, r.told.Self = run, run.RunSettings(), self
	return r, nil
}

// rehearse runs one command. Each of its faults is the end of a sentence about it.
func (r *runner) rehearse(ctx context.Context, line string) (report.Report, error) {
	folder := r.run.Folder()
	dir, err := folder.MakeDir()
	if err != nil {
		return report.Report{}, err
	}
	notes := standin.Notes(dir)
	names := []string{standin.Terraform, standin.Tofu}
	// Otherwise a script that looks for Terragrunt would find one that is not there.
	if r.told.Programs.Terragrunt != "" {
		names = append(names, standin.Terragrunt)
	}
	standIns, err := standin.Make(standin.Set{Folder: folder, Role: standin.ForScript, Notes: notes}, r.told, names...)
	if err != nil {
		return report.Report{}, err
	}
	env, err := notes.Watch(standIns.Enclose(r.shell.Env))
	if err != nil {
		return report.Report{}, err
	}
	command := privatedir.Shell(ctx, line)
	command.Dir, command.Env = r.told.RunSettings.Options.Move.Dir, env
	command.Stdin, command.Stdout, command.Stderr = r.shell.Input, r.shell.Output, r.shell.Output
	failed := folder.Run(command)
	_, exited := errors.AsType[*osexec.ExitError](failed)
	if ctx.Err() != nil || failed != nil && !exited && !errors.Is(failed, osexec.ErrWaitDelay) {
		return report.Report{}, cmp.Or(ctx.Err(), failed)
	}
	return r.gather(ctx, notes, command.ProcessState)
}

// gather makes the report of one command from what its stand-ins have noted.
func (r *runner) gather(ctx context.Context, notes standin.Notes, end *os.ProcessState) (one report.Report, err error) {
	plans, err := standin.Read[planNote](notes, planNotes)
	if err != nil {
		return one, err
	}
	usages, err := standin.Read[usage](notes, usageNotes)
	if err != nil {
		return one, err
	}
	if err := failLacking(ctx, r.run.Folder(), plans, usages); err != nil {
		return one, err
	}
	for _, plan := range plans {
		switch {
		case plan.Row != nil:
			one.Roots = append(one.Roots, *plan.Row)
		case plan.NotInBase != "":
			one.NotInBase = append(one.NotInBase, plan.NotInBase)
		case plan.SameProgram != "":
			one.SameProgram = append(one.SameProgram, plan.SameProgram)
		}
	}
	one.Faults, err = notes.Refusals()
	if err != nil {
		return one, err
	}
	bypasses, err := notes.Bypasses()
	for _, command := range bypasses {
		one.Faults = append(one.Faults, fmt.Sprintf("called %s with a program that is not the rehearsal's terraform or tofu, "+
			"so that call was not rehearsed. Call the program by its name, not by a path. "+
			"If Terragrunt's terraform_binary names it, pass it with -from", command))
	}
	if !end.Success() {
		one.Faults = append(one.Faults, "failed ("+end.String()+"), so some plans may be missing")
	} else if len(plans) == 0 {
		one.Faults = append(one.Faults, "made no plan with the terraform or tofu that it finds on PATH")
	}
	return one, err
}

// depthVariable counts the stand-ins above a process. A data source may call one, but only a loop gets to maxDepth.
const depthVariable, maxDepth = "TOFUW_STAND_IN_DEPTH", 3

// Answer does the work of a stand-in that a command has called.
func Answer(p standin.Process, args []string, open rehearse.OpenTree) (exec.Result, error) {
	told, err := standin.OrdersOf[orders](p)
	if err != nil {
		return exec.Result{}, err
	}
	if p.Name == standin.Terragrunt {
		return startTerragrunt(p, told, args)
	}
	depth, _ := strconv.Atoi(p.Env.Get(depthVariable))
	env := p.Env.Set(depthVariable, strconv.Itoa(depth+1))
	tree := open(project.Environment{Variables: env})
	call := rehearse.Call{Run: rehearse.Join(p.Set.Folder, told.RunSettings, tree), Env: env}
	f := &forwarding{set: p.Set, told: told, name: p.Name, depth: depth, tree: tree, call: call}
	return f.forward(args)
}
