// Package exec hands over to OpenTofu: by becoming it, or by running it as a child when work follows.
package exec

import (
	"context"
	"errors"
	"io"
	"os"
	osexec "os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
)

// Prepare must come first in main. In a process that was started as a signal witness, it does not return.
// In any other, it sees to it that a message which nobody reads cannot end the run.
func Prepare() {
	serveWitness()
	surviveClosedStderr()
}

// Command is a program and its arguments.
type Command struct {
	Path string
	Args []string
	Env  []string
}

// Result is how a child ended.
type Result struct {
	// Code is its exit status, or 128 plus the signal that killed it.
	Code int
	// Interrupted is set if a signal asked it to stop, whatever it made of that.
	Interrupted bool

	killedBy os.Signal
}

// Supervise runs the command on tofuw's own standard streams and inherited files, and waits for it.
// The child receives each signal exactly once, and does not outlive tofuw.
func Supervise(command Command) (Result, error) { return SuperviseInto(command, os.Stdout, os.Stderr) }

// SuperviseInto is Supervise with other places for the child's output.
func SuperviseInto(command Command, stdout, stderr io.Writer) (Result, error) {
	child := command.child()
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, stdout, stderr
	return supervise(child, func() {})
}

// Capture is Supervise for a look behind the scenes: the child has no input and none of the user's open files,
// its errors are dropped, and consume reads its output.
func Capture(command Command, consume func(stdout io.Reader)) (Result, error) {
	child := command.child()
	Isolate(child)
	stdout, err := child.StdoutPipe()
	if err != nil {
		return Result{}, err
	}
	return supervise(child, func() {
		consume(stdout)
		_, _ = io.Copy(io.Discard, stdout) // So that the child can finish.
	})
}

func (c Command) child() *osexec.Cmd {
	return &osexec.Cmd{Path: c.Path, Args: append([]string{c.Path}, c.Args...), Env: c.Env}
}

func supervise(child *osexec.Cmd, meanwhile func()) (Result, error) {
	// Linux ties a child's parent-death signal to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	relay := newRelay(child)
	if err := child.Start(); err != nil {
		relay.stop()
		return Result{}, err
	}
	relay.start(child.Process)
	meanwhile()
	err := child.Wait()
	interrupted := relay.stop()
	if _, exited := errors.AsType[*osexec.ExitError](err); err != nil && !exited {
		return Result{}, err
	}
	result := resultOf(child.ProcessState)
	result.Interrupted = interrupted || result.killedBy != nil
	return result, nil
}

// ErrInterrupted means that a signal ended the work.
var ErrInterrupted = errors.New("interrupted")

// Interruptible returns a context that SIGTERM ends, and any of the other signals.
// One of those that is ignored, as under nohup, stays so.
func Interruptible(ctx context.Context, others ...os.Signal) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, append(slices.DeleteFunc(slices.Clone(others), signal.Ignored), syscall.SIGTERM)...)
}
