package script

import (
	"cmp"
	"context"
	"errors"
	"os"

	"tofuw/exec"
	"tofuw/internal/rehearse/sandbox"
)

// newWorkspace is always refused. That does not count against the run where the call would have failed in any case,
// since scripts try it on workspaces that exist.
func (f *forwarding) newWorkspace(ctx context.Context) error {
	if f.chooseOld(ctx) == nil && !f.wouldCreateWorkspace(ctx) {
		return f.refusal(errors.New("it may write state"))
	}
	return f.refuseWorkspace()
}

// selectWorkspace only selects, whatever -or-create says.
func (f *forwarding) selectWorkspace(ctx context.Context) (exec.Result, error) {
	args, creates := f.call.Line.Args, f.call.Line.Has("or-create") && !f.call.Line.Is("or-create", false)
	if creates {
		var err error
		args, err = withFlag(&f.call.Line, f.call.Env, "or-create", "false")
		if err != nil {
			return exec.Result{}, f.refuse(err)
		}
	}
	result, err := exec.Supervise(f.command(args))
	switch {
	case err != nil, result.Interrupted:
	case result.Code == 0:
		f.call.NoteOpenable()
		_ = os.Remove(f.wantedWorkspace()) // There is usually none.
	case creates && f.wouldCreateWorkspace(ctx):
		err = f.refuseWorkspace()
	}
	return result, err
}

func (f *forwarding) wouldCreateWorkspace(ctx context.Context) bool {
	names := f.call.Line.Operands
	return len(names) > 0 && (f.findRelease() != nil || f.call.MayCreateWorkspace(ctx, names[0]))
}

// refuseWorkspace also notes that the command believes it is now in a workspace which does not exist.
func (f *forwarding) refuseWorkspace() error {
	name := cmp.Or(f.call.Line.Operands...)
	refusal := f.refuse(errors.New("it would create the workspace " + name))
	return errors.Join(refusal, sandbox.Store(f.wantedWorkspace(), name))
}

// wantedWorkspace is the path of that note, which lasts until another workspace is selected.
func (f *forwarding) wantedWorkspace() string {
	return f.set.Folder.Shared("wanted workspace", f.call.Dir(), f.call.Env.Get("TF_DATA_DIR"))
}

// checkWorkspace fails if a plan would be of the workspace that was selected before, in place of one that was not created.
func (f *forwarding) checkWorkspace() error {
	name, found, err := sandbox.Load[string](f.wantedWorkspace())
	if found && f.call.Env.Get("TF_WORKSPACE") == "" {
		return errors.New("the command meant to plan the workspace " + name +
			", which does not exist, and a rehearsal creates none")
	}
	return err
}
