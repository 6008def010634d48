// Command tofuw stands where tofu stood. It picks the OpenTofu release that can run the
// configuration, installs it verified, says what that release will refuse, and hands over to it.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/onpath"
)

func main() {
	exec.ServeWitness()
	dispatch(os.Args[1:]).Exit()
}

// exitError is a failure with a status other than 1. A nil cause has been reported already.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

func dispatch(args []string) (result exec.Result) {
	if os.Getenv(onpath.ProbeVariable) != "" {
		return exec.Result{Code: 1}
	}
	a, err := newApp()
	// Go exits with 2 after a panic, which -detailed-exitcode would read as "changes pending".
	defer func() {
		if cause := recover(); cause != nil {
			result = a.fail(fmt.Errorf("internal error: %v\n%s", cause, debug.Stack()))
		}
	}()

	call := cmdline.Parse(args, os.Getenv)
	own := slices.IndexFunc(commands(), func(c command) bool { return len(call.Rest) > 0 && c.name == call.Rest[0] })
	switch {
	case os.Getenv("COMP_LINE") != "":
		a.complete(args)
		return exec.Result{}
	case own >= 0:
		err = a.runOwn(commands()[own], &call, err)
	case asksForOverview(&call):
		a.overview()
		return exec.Result{}
	case err != nil:
	case call.Command == "" && call.Has(installCompletion, uninstallCompletion):
		err = a.registerCompletion(call.Has(installCompletion))
	default:
		result, err = a.run(&call)
	}
	if err != nil {
		return a.fail(err)
	}
	return result
}

func (a *app) fail(err error) exec.Result {
	code := 1
	if exit, ok := errors.AsType[exitError](err); ok {
		code, err = exit.code, exit.cause
	}
	if err != nil {
		a.print("error", err.Error())
	}
	return exec.Result{Code: code}
}
