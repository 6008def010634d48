// Command tofuw is a drop-in replacement for tofu. It picks the OpenTofu release that can run the configuration,
// installs it with its signature verified, reports what that release will refuse, and runs it.
//
// This package has the flags, the printing and the hand-over. What to do is decided in internal/project.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"tofuw/exec"
	"tofuw/internal/catalog"
	"tofuw/internal/cmdline"
	_ "tofuw/internal/earlystack" // It makes every start faster.
	"tofuw/internal/onpath"
	"tofuw/internal/project"
	"tofuw/internal/settings"
)

func main() {
	exec.Prepare()
	if result, served := standIn(os.Args[1:]); served {
		result.Exit()
	}
	dispatch(os.Args[1:]).Exit()
}

// app is what every part of one run shares.
type app struct {
	*printer
	catalog *catalog.Catalog
	// fault is what is wrong with the settings, if anything.
	fault error
}

func newApp(m manner) *app {
	s, fault := settings.Read(os.Getenv)
	out := newPrinter(m, s.Debug)
	a := &app{printer: out, catalog: catalog.New(s, out), fault: fault}
	if s.Mirror != "" && !s.Offline {
		_, fault = a.catalog.Source()
		a.fault = errors.Join(a.fault, fault)
	}
	return a
}

func (a *app) tree(dir string) *project.Tree {
	return project.NewTree(a.catalog, dir, project.Environment{Variables: os.Environ(), Program: os.Args[0], Stdin: os.Stdin})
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
	call := cmdline.Parse(args, os.Getenv)
	var err error
	defer func() {
		// Go exits with 2 after a panic, which -detailed-exitcode would read as "changes pending".
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
		if err != nil {
			result = fail(err, call)
		}
	}()

	if startedAsTerraform() {
		if result, isTerraforms := passOn(call, args); isTerraforms {
			return result
		}
	}
	switch own, operands, isOwn := ownCommand(call.Rest); {
	case os.Getenv("COMP_LINE") != "":
		newApp(manner{silent: true}).complete(args)
	case isOwn:
		err = own.run(call.Dir, operands)
	case asksForOverview(&call):
		newApp(manner{silent: true}).overview()
	case call.Command == "" && call.Has(installCompletion, uninstallCompletion):
		err = registerCompletion(call.Has(installCompletion))
	default:
		a := newApp(mannerFor(&call))
		err = a.mistypedCommand(call)
		if err == nil {
			result, err = a.run(call)
		}
	}
	return result
}

func fail(err error, call cmdline.Call) exec.Result {
	if call.IsVersionProbe() {
		answerProbe(err, call)
		return exec.Result{}
	}
	code := 1
	if exit, ok := errors.AsType[exitError](err); ok {
		code, err = exit.code, exit.cause
	}
	if err != nil {
		printLines("error: " + err.Error())
	}
	return exec.Result{Code: code}
}
