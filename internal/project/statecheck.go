package project

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/settings"
	"tofuw/internal/state"
	"tofuw/preflight"
)

// checkState stops a command that would lose data on this release: one that would ignore skip_destroy in
// the state, or write in plain text what is meant to be encrypted. It is the one check that also stops a -json call.
// clean is set if it read the state of the directory's own workspace, and found no skip_destroy.
func (d Decision) checkState() (ruling Ruling, clean bool) {
	call, mode := d.Root.Call, d.settings().Preflight
	if call.Garbled || mode == settings.Off || release.Forgets.Contains(d.Choice.Version) {
		return Ruling{}, false
	}
	targets := d.rewrittenState()
	if !targets.none() || call.Command == cmdline.Plan && call.File("out") != "" {
		ruling.Findings = d.report(d.plainText())
	}
	if (len(ruling.Findings) == 0 || !mode.Stops()) && !targets.none() && !d.Root.disabled(preflight.SkipDestroyInState) {
		protected, err := d.skipDestroyIn(targets)
		if errors.Is(err, exec.ErrInterrupted) {
			return Ruling{Stop: err}, false
		}
		ruling.Findings = append(ruling.Findings, d.report(d.Root.skipDestroyObservations(protected, err))...)
		clean = len(protected) == 0 && err == nil && targets.includeOwn()
	}
	failures := finding.Errors(ruling.Findings)
	switch {
	case len(failures) > 0 && mode.Stops():
		ruling.Stop = fmt.Errorf("%s was not run, because it could lose or expose data on %s\n"+
			"To accept that, set TOFUW_DISABLE=%s", call.Spelled, d.chosen(), failures[0].Rule)
	case len(ruling.Findings) > 0 && mode == settings.Strict:
		ruling.Stop = errors.New("TOFUW_PREFLIGHT=strict stops at warnings, so " + d.chosen() + " was not run")
	default:
		for i := range ruling.Findings {
			ruling.Findings[i].Severity = finding.Warning
		}
	}
	return ruling, clean
}

const encryptionVariable = "TF_ENCRYPTION"

func (r *Root) encryptsByVariable() bool {
	return strings.TrimSpace(r.tree.getenv(encryptionVariable)) != ""
}

// plainText finds the encryption that the release would silently ignore.
func (d Decision) plainText() []preflight.Observation {
	r, v := d.Root, d.Choice.Version
	var seen []preflight.Observation
	if r.encryptsByVariable() && !release.Encrypts.Contains(v) {
		seen = append(seen, preflight.Observation{
			Rule: preflight.EncryptionVariableIgnored, Severity: finding.Error, Place: finding.Place{File: encryptionVariable},
		})
	}
	if !release.ReadsTofuFiles.Contains(v) {
		read := preflight.EncryptionBlocks(r.View(v))
		for _, place := range preflight.EncryptionBlocks(r.config()[0]) {
			// A .tf file of the same name stands in for a .tofu file. A block in any other file may say something else.
			if !slices.ContainsFunc(read, func(other finding.Place) bool { return stem(other.File) == stem(place.File) }) {
				seen = append(seen,
					preflight.Observation{Rule: preflight.EncryptionFileSkipped, Severity: finding.Error, Place: place})
			}
		}
	}
	return seen
}

func stem(path string) string {
	path = strings.TrimSuffix(path, ".json")
	return strings.TrimSuffix(path, filepath.Ext(path))
}

// skipDestroyObservations says what the state check found, or why it could not look.
func (r *Root) skipDestroyObservations(protected []string, fault error) []preflight.Observation {
	switch {
	case len(protected) > 0:
		return []preflight.Observation{stateFault(preflight.SkipDestroyInState, finding.Place{}, protected)}
	case fault == nil:
		return nil
	case r.mayHaveSkipDestroy(r.Workspace()):
		return []preflight.Observation{{
			Rule: preflight.StateUnchecked, Severity: finding.Error, Subject: fault.Error(),
			Fix: "This directory has run 1.12 or later since the last check, " +
				"so a resource may have destroy = false in the state. " +
				"Use 1.12 or later, or fix what prevented the check.",
		}}
	}
	return []preflight.Observation{warning(preflight.StateUnchecked, finding.Place{}, fault.Error())}
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// skipDestroyIn returns the resources with skip_destroy, and the first reason why it may not have found all.
func (d Decision) skipDestroyIn(targets stateTargets) (protected []string, fault error) {
	r := d.Root
	var pulls []state.Pull
	if targets.pulled {
		pulls = append(pulls,
			state.Pull{Backend: targets.backend, Foreign: targets.foreign, AllWorkspaces: targets.everyWorkspace})
	}
	for _, file := range targets.files {
		found, err := r.readState(file)
		if errors.Is(err, state.ErrEncrypted) && file != stdin {
			pulls = append(pulls, state.Pull{File: file, Foreign: file != targets.current})
		} else {
			protected = append(protected, found.SkipDestroy...)
			fault = cmp.Or(fault, err)
		}
	}
	if len(pulls) == 0 || len(protected) > 0 {
		return protected, fault
	}
	binary, err := r.tree.Catalog.StateCheckBinary()
	if err != nil {
		return nil, err
	}
	for _, pull := range pulls {
		protected, err = r.preparedPull(pull, binary).SkipDestroy()
		r.tree.Catalog.Observer.Debugf("%s pulled the state, in which %d resources have skip_destroy; fault: %v",
			binary, len(protected), err)
		if len(protected) > 0 || errors.Is(err, exec.ErrInterrupted) {
			return protected, err
		}
		fault = cmp.Or(err, fault)
	}
	return nil, fault
}

// preparedPull adds to a pull what it needs to know of the root.
func (r *Root) preparedPull(pull state.Pull, binary string) state.Pull {
	view := r.config()[0]
	pull.Binary, pull.Call = binary, r.Call
	pull.Variables, pull.Workspace = r.Variables(), r.Workspace()
	pull.Encrypted = r.encryptsByVariable() || len(preflight.EncryptionBlocks(view)) > 0
	for _, file := range view.Root().Files {
		pull.ModuleFiles = append(pull.ModuleFiles, file.Path)
	}
	return pull
}
