//go:build unix

package exec

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Replace turns this process into the command. It returns only if that fails.
func Replace(command Command) (Result, error) {
	err := syscall.Exec(command.Path, append([]string{command.Path}, command.Args...), command.Env)
	return Result{}, &os.PathError{Op: "run", Path: command.Path, Err: err}
}

func resultOf(state *os.ProcessState) Result {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return Result{Code: 128 + int(status.Signal()), killedBy: status.Signal()}
	}
	return Result{Code: state.ExitCode()}
}

// Exit ends this process as the child ended. A shell leaves a loop only if its child died of the interrupt.
func (r Result) Exit() {
	// Go answers the other signals with a stack dump, and process 1 cannot die of its own.
	switch r.killedBy {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL:
		if os.Getpid() != 1 {
			signal.Reset(r.killedBy)
			_ = syscall.Kill(os.Getpid(), r.killedBy.(syscall.Signal))
			time.Sleep(time.Second)
		}
	}
	os.Exit(r.Code)
}
