package rehearse

import (
	"context"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/project"
	"tofuw/internal/safefile"
)

// Call is one call of a program that a command of -run makes, in the user's real tree.
type Call struct {
	Run  *Run
	Line cmdline.Call
	// Env is the caller's variables.
	Env environ.Variables
	// Root is the call's directory, and Owner the root or unit that it belongs to.
	Root, Owner *project.Root
	// Old is the program that answers the call today. Proposed is the new one, once Rehearse has found it.
	Old, Proposed Program
}

// Dir is the physical path of the call's directory.
func (c *Call) Dir() string { return safefile.Physical(c.Line.Dir) }

// OwnerDir is the physical path of the root or unit.
func (c *Call) OwnerDir() string { return safefile.Physical(c.Owner.Dir) }

// LockFile reads the directory's lock file. It is empty if that cannot be done, and the old program will then say why.
func (c *Call) LockFile() []byte {
	text, _ := readLock(c.Line.Dir)
	return text
}

// ReadPipes gives the old program and the rehearsal the same copy of each input that can be read only once.
func (c *Call) ReadPipes(ctx context.Context) error {
	args := slices.Clone(c.Line.Args)
	for _, given := range c.Line.Flags {
		if !(flag{given.Name, given.Value}).namesFile() || !c.Line.ReadsOnce(given.Value) {
			continue
		}
		copied, err := c.Run.inputs.CopyOf(ctx, c.Line.Path(given.Value))
		if err != nil {
			return err
		}
		if given.Origin != cmdline.Typed {
			c.Env = c.Env.Set(given.Origin, strings.ReplaceAll(c.Env.Get(given.Origin), given.Value, copied))
		}
		for i, arg := range args {
			before, isIt := strings.CutSuffix(arg, given.Value)
			if isIt && (arg == given.Word || before == "" && i > 0 && args[i-1] == given.Word) {
				args[i] = before + copied
			}
		}
	}
	c.Line = cmdline.Parse(args, c.Env.Get)
	return nil
}

// LastRelease is the OpenTofu release that ran the root last, if its next command would run another. Otherwise it is "".
func (c *Call) LastRelease(chooser *Chooser, today project.Today) string {
	if !chooser.isLeaving(c.Root, today) {
		return ""
	}
	return today.Version.String()
}

// setupAt describes the call's directory as the user's command has set it up.
func (c *Call) setupAt(root *project.Root, proposed Program, args arguments) (*rootSetup, error) {
	s, err := c.Run.setupOf(func() *project.Root { return root }, [2]Program{c.Old, proposed}, args)
	if err != nil {
		return nil, err
	}
	s.env = c.Env
	s.start = safefile.Physical(".")
	return s, nil
}
