package rehearse

import (
	"context"
	"errors"
	"os"
	"syscall"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/privatedir"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/sandbox"
)

// A stand-in is tofuw itself, started by another program under the name of the one that it wants. It is a process of the run:
// it finds its orders beside its link, does the work in the caller's own directory and environment, and leaves the result in the folder.

// programNames is the names under which scripts and Terragrunt call the two programs.
var programNames = []string{"terraform", "tofu"}

// orders has one of RealGit, Unit and Command.
type orders struct {
	Folder string
	Terms  terms

	RealGit string
	Unit    *unitOrders
	Command *commandOrders
}

// StandIn is a process that a rehearsal has put in another program's place.
type StandIn struct {
	orders orders
	name   string
	env    environ.Variables
	fault  error
}

// FindStandIn reports whether a process that was started under a name is a stand-in. Any tofuw below a command of -run is one.
func FindStandIn(program string, env environ.Variables) (StandIn, bool) {
	s := StandIn{name: cmdline.ProgramName(program), env: env}
	for dir := range sandbox.FindStandIns(program, env.Get("PATH")) {
		if s.orders, s.fault = sandbox.OrdersOf[orders](dir); s.fault != nil || (s.orders.RealGit != "") == (s.name == "git") {
			return s, true
		}
	}
	return StandIn{}, false
}

// ErrNested is for a rehearsal that a command of -run starts. Its plans would be rehearsed in their turn, perhaps without end.
var ErrNested = errors.New("this is inside the command of another rehearsal, which rehearses every plan already\nGive -run the command that plans")

// StandsForAll reports whether even the words of tofuw's own commands are meant for another program.
func (s StandIn) StandsForAll() bool {
	return s.name == "git" || s.name == terragruntName || s.name == sandbox.Tripwire
}

// Act does what the program was asked to. open returns the tree of a directory.
func (s StandIn) Act(args []string, open func(project.Environment) *project.Tree) (exec.Result, error) {
	if s.fault != nil {
		return exec.Result{}, s.fault
	}
	folder, env := privatedir.Join(s.orders.Folder), sandbox.WithoutStandIns(s.env)
	if s.orders.RealGit != "" {
		return sandbox.Git(folder, exec.Command{Path: s.orders.RealGit, Args: args, Env: env})
	}
	if s.name == terragruntName {
		return startTerragrunt(folder, s.orders, args, env)
	}
	environment := project.Environment{Variables: env}
	r := join(folder, s.orders.Terms, open(environment))
	if s.orders.Command != nil {
		return (&forwarding{run: r, told: s.orders.Command, name: s.name, env: env}).forward(args)
	}
	ctx, stop := Interruptible()
	defer stop()
	return exec.Result{}, r.answerTerragrunt(ctx, s.orders.Unit, s.name, args, env)
}

// Interruptible returns a context that ends on the signals which stop a rehearsal, in each of its processes.
func Interruptible() (context.Context, context.CancelFunc) {
	return exec.Interruptible(context.Background(), os.Interrupt, syscall.SIGHUP)
}
