package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/privatedir"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/safefile"
	"tofuw/internal/state"
)

// reach is how near a command comes to the state.
type reach int

const (
	writesState reach = iota
	leavesState
	// opensState reads it, which on most backends creates a workspace that is missing.
	opensState
)

// reachOf takes any command that it does not know for one that writes.
func reachOf(call *cmdline.Call) reach {
	command := call.Command
	if command == cmdline.Help || command == cmdline.Version {
		// As in apply -help. The flag might be another flag's value, so the call is judged by the command that was named.
		command = cmp.Or(call.Spelled, command)
	} else if call.Garbled {
		return writesState
	}
	switch command {
	case "", cmdline.Help, cmdline.Version, cmdline.Fmt, cmdline.Get, "validate", "modules", "metadata functions", cmdline.ProvidersLock, "providers mirror",
		"workspace list", "workspace show", selectWorkspace:
		return leavesState
	case cmdline.Init, cmdline.Plan, cmdline.Show, cmdline.Output, "console", "graph", "providers", "providers schema",
		"state list", "state show", cmdline.StatePull, "state identities":
		if call.Command == command {
			return opensState
		}
		return leavesState
	}
	return writesState
}

// checkOpening refuses a call that only reads if, in this directory, it would copy state or create it all the same.
func (f *forwarding) checkOpening(ctx context.Context) error {
	isInit := f.call.Command == cmdline.Init
	if isInit && f.call.Is("backend", false) || f.root.Config().Empty() && (!isInit || f.call.File("from-module") == "") {
		return nil
	}
	var args arguments
	root := f.root
	if isInit {
		typed := f.call.Rest[min(1, len(f.call.Rest)):]
		args, root = initArguments(typed, f.env), f.tree.OpenModule(f.call.Dir, typed...)
		if f.call.Is("migrate-state", true) || f.call.Is("force-copy", true) || root.InitCopiesState(viewOf(root, f.old)) {
			return errors.New("it would copy state to another backend")
		}
		if f.call.File("from-module") != "" {
			return errors.New("tofuw cannot see the backend of a module that is not there yet")
		}
	}
	for _, given := range f.call.Flags {
		if given.Name == "var" || given.Name == "var-file" {
			args.plan = append(args.plan, flag{given.Name, given.Value})
		}
	}
	s, err := f.subjectAt(root, f.old, args)
	if err != nil {
		return err
	}
	own := s.readings[oldSide]
	if _, err := readOnlySettings(own.backend); err != nil {
		return err
	}
	if isInit {
		return f.checkInit(ctx, s)
	}
	if s.workspace == state.DefaultWorkspace || safefile.Exists(f.openable()) {
		return nil
	}
	at := &site{subject: s, run: f.run, program: f.old, dir: s.module, startDir: s.start, inPlace: true}
	if at.scratch, err = f.folder.MakeDir(); err != nil {
		return err
	}
	_, err = at.survey(ctx)
	if _, refused := errors.AsType[*failure](err); refused {
		return nil // The call will fail as well, and say why.
	} else if err == nil {
		f.noteOpenable()
	}
	return err
}

// checkInit makes sure of the workspace that an init will open, by a rehearsal's own init if that is the only way.
func (f *forwarding) checkInit(ctx context.Context, s *subject) error {
	own := s.readings[oldSide]
	if _, unreadable := errors.AsType[*failure](own.fault); own.fault != nil && !unreadable {
		return own.fault
	}
	s.reconfigures = f.call.Is("reconfigure", true)
	switch createsState := sandbox.CreatesState(own.backend); {
	case s.workspace == state.DefaultWorkspace && createsState:
		_, err := s.open(oldSide, "")
		if errors.Is(err, errBackendChanged) {
			return nil // init will say so, and open nothing.
		}
		return err
	case s.workspace == state.DefaultWorkspace, f.env.Get("TF_WORKSPACE") == "" && !createsState:
		return nil // If a workspace that was only selected is missing, init fails or opens the default one, which this backend only reads.
	}
	place, err := f.folder.MakeDir()
	if err != nil {
		return err
	}
	defer func() { _ = privatedir.RemoveAll(place) }()
	at, err := f.copySite(ctx, s, oldSide, place)
	if err == nil {
		err = at.prepared(ctx, &report.Coverage{}, func() error { return nil })
	}
	if err != nil {
		return fmt.Errorf("it would create state if its workspace is missing: %w", err)
	}
	return nil
}

// openable names a marker file, which is made once the directory's workspace is known to exist on its backend.
func (f *forwarding) openable() string {
	record := config.ReadLastInit(f.call.DataDir(f.env.Get))
	return f.folder.Shared("openable", absolute(f.call.Dir), state.Workspace(&f.call, f.env.Get), fmt.Sprint(record))
}

func (f *forwarding) noteOpenable() { _ = os.WriteFile(f.openable(), nil, 0o600) } // Without it, the next call looks again.
