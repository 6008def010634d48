package main

import (
	"errors"
	"fmt"
	"slices"

	"tofuw/exec"
	"tofuw/internal/release"
	"tofuw/preflight"
)

// supplyStateCheck follows install and mirror. If one of their releases is older than 1.12, add brings a 1.12 along,
// so that a machine which is offline later can still check state. Only an interruption fails the command.
func (a *app) supplyStateCheck(versions []release.Version, add func() (release.Version, error)) error {
	needed := slices.ContainsFunc(versions, func(v release.Version) bool { return !release.Forgets.Contains(v) })
	if !needed || a.catalog.Settings.Disabled(preflight.SkipDestroyInState.ID) {
		return nil
	}
	added, err := add()
	switch {
	case errors.Is(err, exec.ErrInterrupted):
		return err
	case err != nil:
		printLines(fmt.Sprintf("warning: OpenTofu 1.12 was not added for the state check: %v\n"+
			"Without it, tofuw cannot stop an older release from destroying a resource with destroy = false "+
			"in remote or encrypted state\n"+
			"If you never use destroy = false, set TOFUW_DISABLE=skip-destroy", err))
	case !added.IsZero():
		a.Say(fmt.Sprintf("added OpenTofu %s for the state check; no directory changes its version because of it", added))
	}
	return nil
}
