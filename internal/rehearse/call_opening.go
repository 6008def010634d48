package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/privatedir"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/safefile"
	"tofuw/internal/state"
)

// CheckOpening refuses a call that seems only to read, if in this directory it would copy or create state.
func (c *Call) CheckOpening(ctx context.Context) error {
	isInit := c.Line.Command == cmdline.Init
	switch {
	case (isInit || c.Line.Command == cmdline.Plan) && len(c.Line.Operands) > 0:
		// Terraform took a directory there until 0.15, and would open the backend that it names.
		return errors.New("OpenTofu takes no directory as an argument; use -chdir")
	case c.Root.Config().Empty() && (!isInit || c.Line.File("from-module") == ""):
		return nil
	case isInit && c.Line.Is("backend", false):
		return c.checkSavedBackend(ctx)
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
			return errors.New("with -from-module, tofuw cannot see the backend before init opens it")
		}
	}
	args.plan = c.variables()
	s, err := c.setupAt(root, c.Old, args)
	if err != nil {
		return err
	}
	own := s.configs[oldSide]
	if _, err := readOnlySettings(own.backend); err != nil {
		return err
	}
	if isInit {
		return c.checkInit(ctx, s)
	}
	if s.workspace == state.DefaultWorkspace || safefile.Exists(c.openable()) {
		return nil
	}
	err = c.checkWorkspace(ctx, s)
	if isRefusal(err) {
		return nil // The call will fail as well, and say why.
	} else if err == nil {
		c.NoteOpenable()
	}
	return err
}

// checkSavedBackend is for init -backend=false, which ignores the block but opens the backend of the last init.
func (c *Call) checkSavedBackend(ctx context.Context) error {
	saved := config.ReadSavedBackend(c.Line.DataDir(c.Env.Get))
	if _, err := readOnlySettings(saved.Type); err != nil {
		return err
	}
	if saved.Type == "" || state.Workspace(&c.Line, c.Env.Get) == state.DefaultWorkspace || safefile.Exists(c.openable()) {
		return nil
	}
	s, err := c.setupAt(c.Root, c.Old, arguments{plan: c.variables()})
	if err == nil {
		err = c.checkWorkspace(ctx, s)
	}
	if err != nil {
		return fmt.Errorf("even with -backend=false, it opens the backend of the last init: %w", err)
	}
	return nil
}

// MayCreateWorkspace reports whether the old program would create a workspace of this name, or tofuw cannot tell.
func (c *Call) MayCreateWorkspace(ctx context.Context, name string) bool {
	s, err := c.setupAt(c.Root, c.Old, arguments{plan: c.variables()})
	if err != nil {
		return true
	}
	if own := s.configs[oldSide]; own.fault == nil && own.backend != "" && s.lastInit.Type == "" {
		return false // It would ask for an init.
	}
	s.workspace = name
	return c.checkWorkspace(ctx, s) != nil
}

// checkWorkspace checks that the root's workspace exists. It works in the real directory, and does not open the workspace.
func (c *Call) checkWorkspace(ctx context.Context, s *rootSetup) error {
	scratch, err := c.Run.folder.MakeDir()
	if err != nil {
		return err
	}
	at := &workdir{root: s, run: c.Run, program: c.Old, dir: s.module, startDir: s.start, scratch: scratch, inPlace: true}
	_, err = at.findState(ctx)
	return err
}

// variables is the call's own, which OpenTofu may need to work out the backend.
func (c *Call) variables() (flags []flag) {
	for _, given := range c.Line.Flags {
		flags = append(flags, flag{given.Name, given.Value})
	}
	return named(flags, "var", "var-file")
}

// CopyLocalState returns a private copy of the state that the call would open, or "" if that is no local file.
func (c *Call) CopyLocalState() (string, error) {
	saved := config.ReadSavedBackend(c.Line.DataDir(c.Env.Get))
	if !saved.Local() {
		return "", nil
	}
	dir, err := c.Run.folder.MakeDir()
	if err != nil {
		return "", err
	}
	original := cmp.Or(c.Line.File("state"), c.Line.Path(localFile(saved, state.Workspace(&c.Line, c.Env.Get))))
	copied := filepath.Join(dir, localState[0])
	return copied, sandbox.CopyTree(original, copied)
}

// checkInit checks that the workspace which an init will open exists. If need be, it runs a safe init in a copy.
func (c *Call) checkInit(ctx context.Context, s *rootSetup) error {
	own := s.configs[oldSide]
	if own.fault != nil && !isRefusal(own.fault) {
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
		// If a workspace that was only selected is missing, init fails or opens the default one.
		// This backend opens that without writing.
		return nil
	}
	place, err := c.Run.folder.MakeDir()
	if err != nil {
		return err
	}
	defer func() { _ = privatedir.RemoveAll(place) }()
	at, err := c.Run.copyWorkdir(ctx, s, oldSide, place)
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
	saved := config.ReadLastInit(c.Line.DataDir(c.Env.Get))
	return c.Run.folder.Shared("openable", c.Dir(), state.Workspace(&c.Line, c.Env.Get), fmt.Sprint(saved))
}

// NoteOpenable lets later calls skip the check, once this one has shown that the workspace exists.
func (c *Call) NoteOpenable() {
	_ = os.WriteFile(c.openable(), nil, 0o600) // If this fails, the next call checks again.
}
