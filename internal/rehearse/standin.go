package rehearse

import (
	"context"
	"os"
	"syscall"

	"tofuw/exec"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/rehearse/standin"
)

// OpenTree returns the tree of a stand-in's working directory.
type OpenTree func(project.Environment) *project.Tree

// Answer does the work of a stand-in for git, or of one that a unit's Terragrunt has called.
func Answer(p standin.Process, args []string, open OpenTree) (exec.Result, error) {
	if p.Set.Role == standin.ForClones {
		git, err := standin.OrdersOf[string](p)
		if err != nil {
			return exec.Result{}, err
		}
		return sandbox.Git(p.Set.Folder, exec.Command{Path: git, Args: args, Env: p.Env})
	}
	told, err := standin.OrdersOf[unitOrders](p)
	if err != nil {
		return exec.Result{}, err
	}
	ctx, stop := Interruptible()
	defer stop()
	r := Join(p.Set.Folder, told.RunSettings, open(project.Environment{Variables: p.Env}))
	return exec.Result{}, r.answerTerragrunt(ctx, &told, p, args)
}

// Interruptible returns a context that ends on the signals which stop a rehearsal, in each of its processes.
func Interruptible() (context.Context, context.CancelFunc) {
	return exec.Interruptible(context.Background(), os.Interrupt, syscall.SIGHUP)
}
