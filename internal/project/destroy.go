package project

import (
	"errors"
	"fmt"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/destroy"
	"tofuw/internal/finding"
	"tofuw/internal/planfile"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/settings"
	"tofuw/internal/state"
)

// arguments is the command line for OpenTofu. It adds the flag that makes a destroy which only forgets exit 0.
// That flag also hides OpenTofu's notice of what stays, so the ruling names those instances. If tofuw can neither
// name any nor rule them out, it leaves the flag off.
func (d Decision) arguments() ([]string, Ruling) {
	call := d.Root.Call
	appliesPlan := call.Command == cmdline.Apply && call.PlanFile() != ""
	args, added := call.WithFlag("suppress-forget-errors")
	switch {
	case !call.Destroys() && !appliesPlan, !added:
		return call.Args, Ruling{}
	case !release.Forgets.Contains(d.Choice.Version), d.settings().Disabled(settings.DestroyExitCode):
		return call.Args, Ruling{}
	}

	subject := "this destroy"
	modeUnknown := appliesPlan && d.Root.plan.Writer.IsZero() // As for an encrypted plan.
	if modeUnknown {
		subject = "if this plan is a destroy, it"
	}
	forecast, err := d.forecast()
	var notices []string
	if len(forecast.Certain) > 0 {
		notices = append(notices, subject+" forgets these resources, and leaves them in place: "+listed(forecast.Certain))
	}
	if len(forecast.Possible) > 0 {
		notices = append(notices, subject+" may forget these resources, and leave them in place: "+listed(forecast.Possible))
	}
	switch {
	case errors.Is(err, exec.ErrInterrupted):
		return nil, Ruling{Stop: err}
	case err != nil && len(notices) > 0:
		notices = append(notices, "there may be others, because "+err.Error())
	case err != nil && modeUnknown:
		return call.Args, Ruling{}
	case err != nil:
		return call.Args, Ruling{
			Notices: []string{"OpenTofu will exit 1 if this destroy leaves anything in place, because " + err.Error()},
		}
	}
	return args, Ruling{Notices: notices}
}

func listed(addresses []string) string { return finding.Abridged(sortedSet(addresses), 20) }

// forecast returns what it could find out, and why that may not be all.
func (d Decision) forecast() (destroy.Forecast, error) {
	r := d.Root
	switch path := r.Call.PlanFile(); {
	case r.plan.Destroys:
		forgotten, err := planfile.Forgotten(path)
		if err != nil {
			err = fmt.Errorf("tofuw could not read the plan: %w", err)
		}
		return destroy.Forecast{Certain: forgotten}, err
	case !r.plan.Writer.IsZero(), path != "" && !safefile.Exists(path):
		return destroy.Forecast{}, nil
	}
	view := r.View(d.Choice.Version)
	resources, err := d.resourcesInState()
	if err != nil {
		return destroy.Forecast{Possible: view.WithDestroyFalse()}, fmt.Errorf("tofuw could not read the state: %w", err)
	}
	forecast := destroy.Predict(r.Call, view, resources)
	if len(resources) > 0 && view.IsPartial() {
		return forecast, errors.New("tofuw could not read all of the configuration")
	}
	return forecast, nil
}

// resourcesInState reads a local file directly. Any other state is pulled by the release that is about to destroy it.
func (d Decision) resourcesInState() ([]state.Resource, error) {
	targets := d.rewrittenState()
	pull := state.Pull{Backend: targets.backend}
	if !targets.pulled {
		file := targets.files[0]
		if cmdline.ReadsOnce(file) {
			return nil, fmt.Errorf("%s can be read only once", file)
		}
		if resources, err := state.ResourcesIn(file); !errors.Is(err, state.ErrEncrypted) {
			return resources, err
		}
		pull = state.Pull{File: file, Foreign: file != targets.current}
	}
	binary, err := d.Root.tree.Catalog.Binary(d.Choice.Version)
	if err != nil {
		return nil, err
	}
	return d.Root.preparedPull(pull, binary).Resources()
}
