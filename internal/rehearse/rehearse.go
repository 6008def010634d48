// Package rehearse plans root modules with two programs against their real state, and compares the plans.
// The old program does what is done today, and the new one what the switch will do.
//
// Roots rehearses directories, with Terragrunt's help for a unit (unit.go). Package script runs the user's own
// command, and hands over each call that it makes (call.go). Either way, a rootSetup describes a root in one
// environment, each program plans it in a private workdir, and a rehearsal (judge.go) gives the verdict.
//
// It runs with production credentials, so it only reads. The programs work in a private copy of the root (workdir.go),
// with arguments that cannot write (arguments.go), and only on backends that can be opened without a write (backend.go).
package rehearse

import (
	"cmp"
	"context"
	"fmt"
	osexec "os/exec"
	"sync"

	"golang.org/x/sync/errgroup"

	"tofuw/internal/environ"
	"tofuw/internal/finding"
	"tofuw/internal/privatedir"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/rehearse/standin"
)

// Options holds for every root.
type Options struct {
	Move Move
	// PlanArgs is the user's arguments for plan.
	// BackendConfig is the values of -backend-config, which replace those of the last init.
	PlanArgs, BackendConfig []string
	// StateExists is the user's word that every root has state. Some backends create it otherwise.
	StateExists bool
	// AllowEmpty lets two plans of an empty state count as the same.
	AllowEmpty bool
	// Parallel is how many roots run at a time. Zero picks what suits the machine.
	Parallel int
}

// Check refuses arguments that would write or lock. It runs and reads nothing.
func (o Options) Check(env environ.Variables) error {
	_, writes, err := planFlags(o.PlanArgs, env)
	if writes != "" { // In a variable, such a flag is there for the user's ordinary plans, and is no mistake.
		return fmt.Errorf("a rehearsal writes and locks nothing, so it cannot plan with -%s\nLeave it out", writes)
	}
	return err
}

// RunSettings is the settings of a run, in a form that can be handed to its stand-ins.
type RunSettings struct {
	Options  Options
	Together bool
	Git      standin.Dir
}

// Run is what the roots of one rehearsal share, within one process.
type Run struct {
	options Options
	// together is set if there is room for a root's two programs at the same time.
	together bool
	// git is the stand-in that clones each repository once. It is empty if there is no git.
	git    standin.Dir
	folder *privatedir.Folder
	inputs *sandbox.Inputs
	// reading protects tree, and every root that it has opened.
	reading sync.Mutex
	tree    *project.Tree
}

// Join continues a run in one of its stand-ins.
func Join(folder *privatedir.Folder, t RunSettings, tree *project.Tree) *Run {
	inputs := &sandbox.Inputs{Folder: folder}
	return &Run{options: t.Options, together: t.Together, git: t.Git, folder: folder, inputs: inputs, tree: tree}
}

// RunSettings is what Join needs.
func (r *Run) RunSettings() RunSettings {
	return RunSettings{Options: r.options, Together: r.together, Git: r.git}
}

// Folder is the run's private folder.
func (r *Run) Folder() *privatedir.Folder { return r.folder }

// Start makes the private folder for a run of so many roots. Finish must follow.
func Start(tree *project.Tree, options Options, roots int) (*Run, error) {
	folder, err := privatedir.New()
	if err != nil {
		return nil, fmt.Errorf("cannot make a private folder: %w", err)
	}
	room := ProgramsAtATime()
	options.Parallel = cmp.Or(options.Parallel, room)
	r := Join(folder, RunSettings{Options: options, Together: 2*min(options.Parallel, roots) <= room}, tree)
	if git, missing := osexec.LookPath(standin.Git); missing == nil {
		r.git, err = standin.Make(standin.Set{Folder: folder, Role: standin.ForClones}, git, standin.Git)
	}
	if err != nil {
		r.Finish()
		return nil, err
	}
	return r, nil
}

// Finish only warns of a folder that stays, since the report is sound all the same.
func (r *Run) Finish() {
	if err := r.folder.Remove(); err != nil {
		r.tree.Catalog.Observer.Say("warning: " + r.folder.Path +
			" contains plans, which may hold secrets, and could not be removed: " + err.Error())
	}
}

// cloningOnce puts the stand-in for git on PATH.
func (r *Run) cloningOnce(env environ.Variables) environ.Variables {
	if r.git == "" {
		return env
	}
	return r.git.First(env)
}

// job is a root and its two programs. fault says why one of them is missing.
type job struct {
	root     *project.Root
	programs [2]Program
	fault    error
}

// Roots rehearses each root in its own environment.
// What goes wrong with one of them is in its row; an error means that there is no report.
// progress is called by one caller at a time.
func Roots(
	ctx context.Context, tree *project.Tree, roots []*project.Root, options Options, progress func(done, total int),
) (report.Report, error) {
	jobs, leftOut, err := options.Move.jobs(ctx, tree, roots)
	tree.Save() // Now, since from here on it reads private copies, which are not worth remembering.
	if err != nil {
		return report.Report{}, err
	}
	outcome, err := rehearseJobs(ctx, tree, jobs, options, progress)
	outcome.NotInBase, outcome.SameProgram = leftOut.NotInBase, leftOut.SameProgram
	return outcome, err
}

func rehearseJobs(
	ctx context.Context, tree *project.Tree, jobs []job, options Options, progress func(done, total int),
) (report.Report, error) {
	r, err := Start(tree, options, len(jobs))
	if err != nil {
		return report.Report{}, err
	}
	defer r.Finish()
	units := r.unitsAmong(jobs)
	rows := make([]report.Row, len(jobs))
	var workers errgroup.Group
	var counting sync.Mutex
	done := 0
	progress(done, len(jobs))
	workers.SetLimit(r.options.Parallel)
	for i, j := range jobs {
		workers.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			rows[i] = r.rehearse(ctx, j, units)
			counting.Lock()
			defer counting.Unlock()
			done++
			progress(done, len(jobs))
			return ctx.Err()
		})
	}
	return report.Report{Roots: rows}, workers.Wait()
}

func (r *Run) rehearse(ctx context.Context, j job, units *units) report.Row {
	row := report.Row{Dir: j.root.Name(), From: j.programs[oldSide].String(), To: j.programs[newSide].String()}
	var build builder
	switch {
	case j.fault != nil:
	case j.root.IsUnit:
		var u *unit
		u, j.fault = units.open(ctx, j)
		if j.fault == nil {
			defer u.discard()
			build = u.build
		}
	default:
		build, j.fault = r.rootBuilder(ctx, j)
	}
	if j.fault != nil {
		row.Verdict, row.Reason = report.Unchecked, finding.Sentences(j.fault)
	} else {
		r.judge(ctx, &row, build)
	}
	return row
}

func (r *Run) rootBuilder(ctx context.Context, j job) (builder, error) {
	args, err := r.argumentsOf(nil, nil, j.root.Variables())
	if err != nil {
		return nil, err
	}
	s, err := r.setupOf(func() *project.Root { return j.root }, j.programs, args)
	if err != nil {
		return nil, err
	}
	return r.copier(s), s.repeatInputs(ctx, r.inputs)
}

// argumentsOf adds the user's arguments to any that Terragrunt gives init and plan.
func (r *Run) argumentsOf(init, plan []string, env environ.Variables) (args arguments, err error) {
	args = initArguments(init, env)
	for _, setting := range r.options.BackendConfig {
		args.init = append(args.init, flag{backendConfig, setting})
	}
	args.plan, _, err = planFlags(append(plan[:len(plan):len(plan)], r.options.PlanArgs...), env)
	return args, err
}

// copier builds workdirs from copies of a root's files. Neither program runs unless both backends can be opened.
func (r *Run) copier(s *rootSetup) builder {
	return func(ctx context.Context, which side, place string) (*workdir, error) {
		if _, err := s.open(newSide, ""); err != nil {
			return nil, err
		}
		return r.copyWorkdir(ctx, s, which, place)
	}
}
