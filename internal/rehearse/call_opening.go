package rehearse

import (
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

// CheckOpening refuses a call that only reads if, in this directory, it would copy state or create it all the same.
func (c *Call) CheckOpening(ctx context.Context) error {
	isInit := c.Line.Command == cmdline.Init
	if isInit && c.Line.Is("backend", false) || c.Root.Config().Empty() && (!isInit || c.Line.File("from-module") == "") {
		return nil
	}
	var args arguments
	root := c.Root
	if isInit {
		typed := c.Line.Rest[min(1, len(c.Line.Rest)):]
		args, root = initArguments(typed, c.Env), c.Run.tree.OpenModule(c.Line.Dir, typed...)
		if c.Line.Is("migrate-state", true) || c.Line.Is("force-copy", true) || root.InitCopiesState(viewOf(root, c.Old)) {
			return errors.New("it would copy state to another backend")
		}
		if c.Line.File("from-module") != "" {
			return errors.New("tofuw cannot see the backend of a module that is not there yet")
		}
	}
	for _, given := range c.Line.Flags {
		if given.Name == "var" || given.Name == "var-file" {
			args.plan = append(args.plan, flag{given.Name, given.Value})
		}
	}
	s, err := c.subjectAt(root, c.Old, args)
	if err != nil {
		return err
	}
	own := s.readings[oldSide]
	if _, err := readOnlySettings(own.backend); err != nil {
		return err
	}
	if isInit {
		return c.checkInit(ctx, s)
	}
	if s.workspace == state.DefaultWorkspace || safefile.Exists(c.openable()) {
		return nil
	}
	at := &site{subject: s, run: c.Run, program: c.Old, dir: s.module, startDir: s.start, inPlace: true}
	if at.scratch, err = c.Run.folder.MakeDir(); err != nil {
		return err
	}
	_, err = at.survey(ctx)
	if _, refused := errors.AsType[*failure](err); refused {
		return nil // The call will fail as well, and say why.
	} else if err == nil {
		c.NoteOpenable()
	}
	return err
}

// checkInit makes sure of the workspace that an init will open, by a rehearsal's own init if that is the only way.
func (c *Call) checkInit(ctx context.Context, s *subject) error {
	own := s.readings[oldSide]
	if _, unreadable := errors.AsType[*failure](own.fault); own.fault != nil && !unreadable {
		return own.fault
	}
	s.reconfigures = c.Line.Is("reconfigure", true)
	switch createsState := sandbox.CreatesState(own.backend); {
	case s.workspace == state.DefaultWorkspace && createsState:
		_, err := s.open(oldSide, "")
		if errors.Is(err, errBackendChanged) {
			return nil // init will say so, and open nothing.
		}
		return err
	case s.workspace == state.DefaultWorkspace, c.Env.Get("TF_WORKSPACE") == "" && !createsState:
		return nil // If a workspace that was only selected is missing, init fails or opens the default one, which this backend only reads.
	}
	place, err := c.Run.folder.MakeDir()
	if err != nil {
		return err
	}
	defer func() { _ = privatedir.RemoveAll(place) }()
	at, err := c.Run.copySite(ctx, s, oldSide, place)
	if err == nil {
		err = at.prepared(ctx, &report.Coverage{}, func() error { return nil })
	}
	if err != nil {
		return fmt.Errorf("it would create state if its workspace is missing: %w", err)
	}
	return nil
}

// openable names a marker file, which is made once the directory's workspace is known to exist on its backend.
func (c *Call) openable() string {
	record := config.ReadLastInit(c.Line.DataDir(c.Env.Get))
	return c.Run.folder.Shared("openable", absolute(c.Line.Dir), state.Workspace(&c.Line, c.Env.Get), fmt.Sprint(record))
}

// NoteOpenable spares later calls the check, once this one has shown that the workspace exists.
func (c *Call) NoteOpenable() { _ = os.WriteFile(c.openable(), nil, 0o600) } // Without it, the next call looks again.
