package main

import (
	"errors"
	"io/fs"
	"os"

	"tofuw/exec"
	"tofuw/internal/catalog"
	"tofuw/internal/cmdline"
	"tofuw/internal/project"
)

// run is a forwarded command from start to finish. Unless work follows the command, it does not return on Unix.
func (a *app) run(call cmdline.Call) (exec.Result, error) {
	if a.fault != nil {
		return exec.Result{}, a.fault
	}
	introduce(call)
	tree := a.tree(call.Dir)
	defer tree.Save()
	decision, binary, err := a.decide(tree.Open(call))
	if err != nil {
		return exec.Result{}, err
	}
	decision.Settle()
	if err := a.tell(decision.Guard()); err != nil {
		return exec.Result{}, err
	}
	args, ruling := decision.Arguments()
	_ = a.tell(ruling)
	tree.Save() // Nothing deferred runs once the process is replaced.
	if !decision.HasSequel() {
		return a.handOver(exec.Replace, decision, binary, args)
	}

	carried, ruling := decision.CarryPins()
	_ = a.tell(ruling)
	result, err := a.handOver(exec.Supervise, decision, binary, args)
	if err == nil {
		decision, result, err = a.followInit(decision, result)
	}
	_ = a.tell(decision.FinishPins(carried, outcomeOf(result, err)))
	return result, err
}

// decide returns a decision that lets the command run, and its binary.
func (a *app) decide(root *project.Root) (project.Decision, string, error) {
	// Under an exact pin, a download need not wait for the preflight.
	v, foregone := root.Foregone()
	var fetching catalog.Fetching
	if foregone {
		fetching = a.catalog.Fetch(v)
		defer fetching.Cancel()
	}
	decision, err := root.Decide()
	if err == nil {
		err = a.tell(decision.Ruling)
	}
	if err != nil {
		return decision, "", err
	}
	if !foregone {
		fetching = a.catalog.Fetch(decision.Choice.Version)
	}
	binary, err := fetching.Wait()
	return decision, binary, project.WhoAsked(decision.Choice, err)
}

// followInit runs a failed init once more if the modules that it downloaded need another release, and records a successful one.
func (a *app) followInit(decision project.Decision, result exec.Result) (project.Decision, exec.Result, error) {
	decision, again := decision.AfterInit(outcomeOf(result, nil))
	err := a.tell(decision.Ruling)
	if again {
		var binary string
		if binary, err = a.catalog.Binary(decision.Choice.Version); err == nil {
			err = a.tell(decision.Guard())
		}
		if err == nil {
			result, err = a.handOver(exec.Supervise, decision, binary, decision.Root.Call.Args)
		}
	}
	if !outcomeOf(result, err).Failed {
		decision.RecordInit()
	}
	return decision, result, project.WhoAsked(decision.Choice, err)
}

func outcomeOf(result exec.Result, err error) project.Outcome {
	return project.Outcome{Failed: err != nil || result.Code != 0, Interrupted: result.Interrupted}
}

func (a *app) handOver(start func(exec.Command) (exec.Result, error), decision project.Decision, binary string, args []string) (exec.Result, error) {
	a.Debugf("handing over to %s", binary)
	result, err := start(exec.Command{Path: binary, Args: args, Env: os.Environ()})
	if errors.Is(err, fs.ErrNotExist) {
		// cache prune came between the look and the start.
		if binary, err = a.catalog.Binary(decision.Choice.Version); err == nil {
			result, err = start(exec.Command{Path: binary, Args: args, Env: os.Environ()})
		}
	}
	return result, err
}
