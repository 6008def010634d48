package main

import (
	"errors"
	"fmt"
	"io/fs"

	"tofuw/exec"
	"tofuw/internal/catalog"
	"tofuw/internal/cmdline"
	"tofuw/internal/project"
	"tofuw/lockfile"
)

// run is a forwarded command from start to finish. Unless work follows the command, it does not return on Unix.
func (a *app) run(call cmdline.Call) (exec.Result, error) {
	tree := a.tree(call.Dir)
	defer tree.Save()
	if !call.Silent() {
		tree.ReadAhead() // The preflight will read the configuration, once the pin has been found.
	}
	root := tree.Open(call)
	if root.IsMeantForTerraform() {
		tree.Save()
		return runTerraform(call.Args), nil
	}
	if a.fault != nil {
		return exec.Result{}, a.fault
	}
	introduce(call)
	decision, binary, err := a.decide(root)
	if err != nil {
		return exec.Result{}, err
	}
	return a.carryOut(tree, decision, binary)
}

// decide returns a decision that lets the command run, and its binary.
func (a *app) decide(root *project.Root) (project.Decision, string, error) {
	// Under an exact pin, a download need not wait for the preflight.
	v, pinned := root.PinnedRelease()
	var fetching catalog.Fetching
	if pinned {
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
	if !pinned {
		fetching = a.catalog.Fetch(decision.Choice.Version)
	}
	binary, err := fetching.Wait()
	return decision, binary, project.WhoAsked(decision.Choice, err)
}

// carryOut writes nothing until the state check has let the command through.
func (a *app) carryOut(tree *project.Tree, decision project.Decision, binary string) (exec.Result, error) {
	handover := decision.Handover()
	if err := a.tell(handover.Ruling); err != nil {
		return exec.Result{}, err
	}
	a.tellAsJSON(handover.Ruling)
	copies := a.commit(handover.Writes)
	tree.Save() // Nothing deferred runs once the process is replaced.
	if !handover.AsChild {
		return a.start(exec.Replace, decision, binary, handover.Args)
	}

	result, err := a.start(exec.Supervise, decision, binary, handover.Args)
	failed := err != nil || result.Code != 0
	after := handover.Aftermath(project.Outcome{
		Failed: failed, Interrupted: result.Interrupted, CopiesRemoved: a.removeCopies(copies, failed),
	})
	_ = a.tell(after.Ruling)
	a.commit(after.Writes)
	if after.Again == nil || err != nil {
		return result, err
	}
	binary, err = a.catalog.Binary(after.Again.Choice.Version)
	if err != nil {
		return result, project.WhoAsked(after.Again.Choice, err)
	}
	return a.carryOut(tree, *after.Again, binary)
}

// commit makes a decision's writes. A failed write does not stop the command. The data directory may be
// read-only, and if tofuw cannot write the lock file, OpenTofu cannot drop its locked versions either.
func (a *app) commit(writes project.Writes) (copies lockfile.Copies) {
	for _, note := range writes.Notes {
		if err := note.Write(); err != nil {
			a.Debugf("not noted: %v", err)
		}
	}
	if writes.Copies != nil {
		var err error
		copies, err = writes.Copies.Copy()
		if err != nil {
			a.warn(fmt.Sprintf("the locked provider versions were not copied for OpenTofu: %v", err))
		}
	}
	return copies
}

func (a *app) removeCopies(copies lockfile.Copies, failed bool) bool {
	restored, err := copies.Finish(failed)
	if err != nil {
		a.warn(fmt.Sprintf("the copied entries could not be removed from %s: %v", lockfile.Name, err))
	}
	return restored && err == nil
}

func (a *app) start(
	how func(exec.Command) (exec.Result, error), decision project.Decision, binary string, args []string,
) (exec.Result, error) {
	a.Debugf("handing over to %s", binary)
	command := exec.Command{Path: binary, Args: args, Env: decision.Root.Variables()}
	result, err := how(command)
	if errors.Is(err, fs.ErrNotExist) {
		// A cache prune removed the binary after it was found, so get it again.
		command.Path, err = a.catalog.Binary(decision.Choice.Version)
		if err == nil {
			result, err = how(command)
		}
	}
	return result, err
}
