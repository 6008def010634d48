package project

import (
	"cmp"
	"fmt"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/safefile"
)

// Foresee returns why tofuw would fail or stop the next commands in a root from OpenDir: a plan, and the
// init that it may need first.
// It installs nothing, and checks only local state, since any other would have to be pulled by OpenTofu.
func (r *Root) Foresee() error {
	if r.IsUnit || !safefile.IsDir(r.DataDir()) {
		d, err := r.foreseeOne()
		// Terragrunt runs a unit's plan in a working copy.
		if err != nil || r.IsUnit {
			return err
		}
		return r.planOn(d).stopError()
	}
	_, err := r.tree.Open(r.planCall()).foreseeOne()
	return err
}

func (r *Root) foreseeOne() (Decision, error) {
	d, err := r.Decide()
	if err == nil {
		err = cmp.Or(d.stopError(), d.Choice.Conflict)
	}
	if err == nil {
		err = WhoAsked(d.Choice, r.tree.Catalog.Obtainable(d.Choice.Version))
	}
	if err == nil {
		err = d.localStateStop()
	}
	return d, err
}

// localStateStop is the part of the state check that needs no OpenTofu.
func (d Decision) localStateStop() error {
	faults := d.report(d.Root.workspaceFaults(d.Choice.Version))
	if len(faults) == 0 || !d.settings().Preflight.Stops() {
		return nil
	}
	return fmt.Errorf("apply would be stopped on %s: %s: %s", d.chosen(), faults[0].Place, faults[0].Message())
}

func (r *Root) planCall() cmdline.Call {
	call := cmdline.Parse([]string{string(cmdline.Plan)}, r.tree.getenv)
	call.Dir = r.Dir
	return call
}

// planOn is the decision on a plan that follows an init.
func (r *Root) planOn(init Decision) Decision {
	d := Decision{Root: r.tree.Open(r.planCall()), Choice: init.Choice, Previous: init.Choice.Version}
	if !d.Root.Call.Silent() {
		d.Ruling = d.gate()
	}
	return d
}

// stopError is the reason for a stop, with the findings that a command would have printed above it.
func (d Decision) stopError() error {
	if d.Stop == nil || d.Choice.Conflict != nil {
		return d.Stop
	}
	causes := finding.Errors(d.Findings)
	if len(causes) == 0 {
		causes = d.Findings // TOFUW_PREFLIGHT=strict stops at warnings.
	}
	var places []string
	for _, f := range causes {
		places = append(places, strings.TrimPrefix(f.Place.String()+": "+f.Title, ": "))
	}
	return fmt.Errorf("%s would be stopped on %s: %s\nRun tofuw preflight for the details",
		d.Root.Call.Command, d.chosen(), finding.Abridged(places, 3))
}
