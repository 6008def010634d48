package rehearse

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"

	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/privatedir"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/rehearse/standin"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
)

const useRun = "rehearse it through your own command, with -run"

// unit is a Terragrunt unit. For each plan, Terragrunt runs in the checkout against a stand-in for that side's program.
// It checks its constraint, fetches the source, generates files and works out inputs, but never runs a real program.
// What it would have run is then rehearsed as any root is, with the same precautions.
type unit struct {
	run   *Run
	units *units
	// config has absolute paths.
	config   terragrunt.Unit
	programs [2]Program
	checkout *checkout
	// env is the user's. runner is Terragrunt, and runnerEnv what is left of env for it.
	env, runnerEnv environ.Variables
	runner         string
}

func openUnit(dir string, env environ.Variables) terragrunt.Unit {
	generated := (&terragrunt.Reader{Getenv: env.Get}).GeneratedAt(dir)
	if i := slices.IndexFunc(generated, func(unit terragrunt.Unit) bool { return unit.Dir == dir }); i >= 0 {
		return generated[i]
	}
	return terragrunt.Open(dir, env.Get)
}

func (us *units) open(ctx context.Context, j job) (u *unit, err error) {
	u = &unit{
		run: us.run, units: us, config: openUnit(safefile.Physical(j.root.Dir), j.root.Variables()),
		programs: j.programs, env: j.root.Variables(),
	}
	if err := u.findTerragrunt(ctx); err != nil {
		return nil, err
	}
	u.checkout, err = us.checkoutOf(ctx, u.config, u.env)
	if err != nil {
		return nil, err
	}
	if u.config.Stack != "" {
		err = u.generate(ctx)
	}
	return u, err
}

// findTerragrunt also works out an environment in which no variable sets one of its flags.
func (u *unit) findTerragrunt(ctx context.Context) error {
	u.runner = standin.LookPath(standin.Terragrunt, u.env)
	if u.runner == "" {
		return errors.New("terragrunt is not on PATH")
	}
	env := u.env.OutsideGitHook().Without("TERRAGRUNT_", "TF_DATA_DIR=", "PWD=", "COMP_LINE=")
	var help strings.Builder
	command := u.run.folder.Command(ctx, existing(u.config.Dir), env.Without("TG_"), u.runner, "run", "--help")
	command.Stdout = &help
	switch err := u.run.folder.Run(command); {
	case help.Len() == 0 && err != nil:
		return errors.New("terragrunt does not start in the unit's directory; run terragrunt --version there to see why")
	case !strings.Contains(help.String(), "--no-tips"):
		// Some builds do not know their version, so this flag is the test: a Terragrunt that has it is 1.0 or later,
		// and creates buckets only when asked.
		return errors.New("before 1.0, Terragrunt creates and changes state buckets by itself; " + useRun)
	}
	// Other variables that start with TG_ are the user's own, for get_env.
	u.runnerEnv = slices.DeleteFunc(env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		onlyReads := strings.HasPrefix(name, "TG_IAM_") || name == "TG_FEATURE" || name == "TG_SOURCE_MAP"
		return strings.Contains(help.String(), "$"+name+"]") && !onlyReads
	})
	return nil
}

// unitOrders is what the stand-in is told for one run of Terragrunt.
type unitOrders struct {
	RunSettings RunSettings
	Programs    [2]Program
	Side        side
	// Private is the top of the checkout, and Downloads where Terragrunt makes its working copies.
	Private, Downloads string
	// StateExists is the units that -state-exists speaks for.
	StateExists []string
	// Own is the user's variables that Terragrunt is not given, and that decide where a unit's data lies.
	Own []string
}

// planNotes are the terragruntCall of a plan.
const planNotes standin.Kind = "plan"

// terragruntCall is how Terragrunt would have run init, and then another command, in a working copy.
type terragruntCall struct {
	Dir        string
	Init, Args []string
	Env        environ.Variables
	Lock       []byte
}

// runTerragrunt runs Terragrunt on the checkout's copy of dir.
// It is started in the real directory, where a version manager's shim finds its settings.
func (u *unit) runTerragrunt(ctx context.Context, which side, place, dir string, args ...string) (*unitOrders, error) {
	told := &unitOrders{
		RunSettings: u.run.RunSettings(), Programs: u.programs, Side: which, Private: u.checkout.files.Top,
		Downloads: u.downloads(filepath.Base(place)),
	}
	for _, name := range []string{"TF_DATA_DIR", "TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD", "PWD"} {
		if value := u.env.Get(name); value != "" {
			told.Own = append(told.Own, name+"="+value)
		}
	}
	if u.run.options.StateExists {
		told.StateExists = u.units.dirs
	}
	notes := standin.Notes(place)
	set := standin.Set{Folder: u.run.folder, Role: standin.ForUnit, Notes: notes}
	standIns, err := standin.Make(set, told, sandbox.Tripwire, standin.Terraform, standin.Tofu)
	if err := errors.Join(err, privatedir.RemoveAll(told.Downloads)); err != nil {
		return nil, err
	}
	env := standIns.Enclose(u.run.cloningOnce(u.runnerEnv)).With(
		"TG_TF_PATH="+standIns.Program(standin.Tofu), "TG_WORKING_DIR="+u.checkout.files.At(dir),
		"TG_DOWNLOAD_DIR="+told.Downloads,
		"TG_NON_INTERACTIVE=true", "TG_NO_AUTO_RETRY=true", "TG_NO_AUTO_PROVIDER_CACHE_DIR=true", "GIT_OPTIONAL_LOCKS=0",
	)
	err = u.run.folder.Run(u.run.folder.Command(ctx, existing(dir), env, u.runner, args...))
	refusals, unread := notes.Refusals()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case unread != nil:
		return nil, unread
	case len(refusals) > 0:
		return nil, errors.New(refusals[0])
	case err != nil: // Its messages hold values, in no regular form.
		return nil, u.terragruntFailure(which)
	}
	return told, nil
}

// downloads is where Terragrunt makes its working copies. It lies beside the unit's usual cache, so that a relative
// path or a version manager's shim finds what it finds today. The usual cache itself would not do:
// Terragrunt would then obey a download_dir, which may be outside the checkout.
func (u *unit) downloads(place string) string {
	return filepath.Join(u.checkout.files.At(u.config.Dir), terragrunt.CacheDir+"-"+place)
}

func (u *unit) terragruntFailure(which side) error {
	f := &failure{program: u.programs[which], command: "terragrunt plan"}
	switch refusal, _ := constraintRefusal(u.config, u.env, f.program); {
	case refusal != nil:
		return refusal
	case which == newSide && u.config.OnDefaultRegistry != "":
		f.errors = []string{"check that its registry has " + u.config.OnDefaultRegistry}
	case which == newSide:
		f.errors = []string{"Terragrunt fails before it plans; check its terraform_version_constraint"}
	default:
		return errors.New(
			"terragrunt fails before it plans; run terragrunt plan to see why. " +
				"If the unit reads files outside the repository, " + useRun)
	}
	return f
}

// constraintRefusal is Terragrunt's refusal of a program, if its constraint rules that out.
// unknown says why the constraint cannot be worked out.
func constraintRefusal(unit terragrunt.Unit, env environ.Variables, p Program) (refusal *failure, unknown *terragrunt.Obstacle) {
	reader, constraint := terragrunt.Reader{Getenv: env.Get}, unit.Constraint
	if path, found := reader.UnitFile(unit.Dir); found {
		constraint = reader.Constraint(path)
	}
	allowed, err := goversion.NewConstraint(constraint.Text)
	if version, _ := goversion.NewVersion(p.Version); err != nil || version == nil || allowed.Check(version.Core()) {
		return nil, constraint.Blocked
	}
	place := fmt.Sprintf("%s:%d", filepath.Base(constraint.Place.File), constraint.Place.Line)
	return &failure{
		program: p, command: "terragrunt plan",
		errors: []string{"terraform_version_constraint is " + constraint.Text + " (" + place + ")"},
	}, nil
}

func (u *unit) build(ctx context.Context, which side, place string) (*workdir, error) {
	told, err := u.runTerragrunt(ctx, which, place, u.config.Dir, "run", "--", string(cmdline.Plan))
	if err != nil {
		return nil, err
	}
	calls, err := standin.Read[terragruntCall](standin.Notes(place), planNotes)
	if len(calls) == 0 {
		return nil, errors.Join(err, errors.New("terragrunt skips this unit, so there is no plan to compare"))
	}
	call := calls[len(calls)-1]
	call.Env = call.Env.Without("TG_TF_PATH=", "TG_WORKING_DIR=", "TG_DOWNLOAD_DIR=")
	args, err := u.run.argumentsOf(call.Init, call.Args, call.Env)
	if err != nil {
		return nil, err
	}
	s, err := u.run.unitWorkdir(told, which, call, args, u.config.WorkingCopy, u.run.options.StateExists)
	if err != nil {
		return nil, err
	}
	for i, f := range s.root.args.plan {
		if f.Name == "state" { // As with a backend's path, the real file is meant.
			s.root.args.plan[i].Value = cmdline.Within(s.root.home, strings.TrimPrefix(f.Value, told.Private))
		}
	}
	s.scratch = place
	return s, s.root.repeatInputs(ctx, u.run.inputs)
}

// unitWorkdir plans in Terragrunt's working copy, which is private already.
// home is the working copy that it makes today, if that is known.
func (r *Run) unitWorkdir(
	told *unitOrders, which side, call terragruntCall, args arguments, home string, stateExists bool,
) (*workdir, error) {
	// PWD tells terragrunt.Reader which unit this copy belongs to, so it need not search. No program gets the variable.
	env := environ.Variables(told.Own).With(call.Env...).Set("PWD", filepath.Dir(told.Downloads))
	s, err := r.setupOf(func() *project.Root {
		return r.tree.Afresh().In(project.Environment{Variables: env}).OpenModule(call.Dir)
	}, told.Programs, args)
	if err != nil {
		return nil, err
	}
	s.locks, s.stateExists = [2][]byte{call.Lock, call.Lock}, stateExists
	if home != "" {
		s.runsIn(home)
	}
	at := &workdir{
		root: s, run: r, side: which, program: s.programs[which], dir: s.module, startDir: s.module, private: told.Private,
	}
	at.opening, err = s.open(which, told.Private)
	return at, err
}

// discard frees the disk of a unit's working copies.
func (u *unit) discard() {
	_ = errors.Join(privatedir.RemoveAll(u.downloads(here)), privatedir.RemoveAll(u.downloads(beside)))
}
