package rehearse

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/state"
)

// opening is the settings with which one program's init opens the backend.
type opening struct {
	// given is added to the block's settings, and readOnly to both.
	given    settings
	readOnly []flag
	// repeats is set if given is a guess at the last init's -backend-config, which confirmedBy has to check.
	repeats bool
	// initialised is set if the last init opened this very backend.
	initialised bool
}

// open works out the backend's settings for one side, or says why it cannot be opened without a write.
// private is set only for a unit. It is the top of the repository's copy, where Terragrunt has worked out the settings.
func (s *rootSetup) open(which side, private string) (o opening, err error) {
	own, old := s.configs[which], s.configs[oldSide]
	o.readOnly, err = readOnlySettings(own.backend)
	if err != nil {
		return o, err
	}
	switch was := s.lastInit.Type; {
	case private != "":
		o.given = s.relocated(own, private)
	case s.reconfigures || len(named(s.args.init, backendConfig)) > 0:
	case s.lastInit.Damaged:
		return o, errors.New(
			"the backend settings that the last init saved cannot be read; " +
				"run init again, or give the settings with -backend-config")
	case was == "":
	case was == own.backend:
		// That init's flags went with the old program's block.
		// The new program gets the same flags, but keeps its own block.
		block := old.block
		if old.backend != was {
			block = own.block
		}
		o.given, err = s.lastInit.givenBy(block)
		if err != nil {
			return o, err
		}
		o.repeats = true
	case was != old.backend && was != s.configs[newSide].backend:
		return o, fmt.Errorf("the last init used the %s backend, which the configuration no longer names; run init first", was)
	}
	effective := own.block.with(s.args.init, s.module)
	maps.Copy(effective, o.given)
	o.initialised = s.lastInit.has(own.backend, effective)
	if sandbox.CreatesState(own.backend) && s.workspace == state.DefaultWorkspace && !o.initialised && !s.stateExists {
		return o, fmt.Errorf(
			"the %s backend writes an empty state if it finds none; "+
				"run init first, or pass -state-exists if this root has been applied", own.backend)
	}
	return o, nil
}

// relocated returns those of a unit's settings that have to be corrected to name the real state:
// any that holds a path in the private copy, and a local one that is relative to the working copy.
func (s *rootSetup) relocated(own sideConfig, private string) settings {
	moved, all := settings{}, own.block.with(s.args.init, s.module)
	for name := range all {
		text := strings.ReplaceAll(all.text(name), private, "")
		if own.backend == "local" && text != "" && !slices.Contains(localState[:], text) {
			text = cmdline.Within(s.home, text)
		}
		if text != all.text(name) {
			moved[name], _ = json.Marshal(text)
		}
	}
	return moved
}
