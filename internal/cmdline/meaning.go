package cmdline

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// NeedsNoProject reports whether the command works whatever the configuration and the pins say.
func (c *Call) NeedsNoProject() bool {
	return c.Command == "" || c.Command == Version || c.Command == Fmt || c.Command == Help
}

// Silent reports whether tofuw must neither add to the call nor stop it for a finding: a program may parse
// its output, or it is one that people need while the configuration is broken.
func (c *Call) Silent() bool {
	return c.NeedsNoProject() || c.Command == Output || c.Command == StatePull || c.Command == ForceUnlock ||
		c.Is("json", true) || c.Is("raw", true)
}

// Applies reports whether the call can change or destroy infrastructure.
func (c *Call) Applies() bool { return c.Command == Apply || c.Command == Destroy }

// Destroys reports whether the command line asks to destroy everything.
func (c *Call) Destroys() bool {
	return c.Command == Destroy || c.Command == Apply && c.Is("destroy", true)
}

// Upgrades reports whether the call is init -upgrade.
func (c *Call) Upgrades() bool { return c.Command == Init && c.Is("upgrade", true) }

// ReplacesModules reports whether the call downloads every module again.
func (c *Call) ReplacesModules() bool {
	return c.Upgrades() && !c.Is("get", false) || c.Command == Get && c.Is("update", true)
}

// LockFileReadOnly reports whether the call is init -lockfile=readonly.
func (c *Call) LockFileReadOnly() bool {
	mode, _ := c.Value("lockfile")
	return c.Command == Init && mode == "readonly"
}

// RewritesLockFile reports whether the call rewrites the lock file while meaning to keep its versions.
func (c *Call) RewritesLockFile() bool {
	return c.Command == ProvidersLock || c.Command == Init && !c.Upgrades() && !c.LockFileReadOnly()
}

// WritesState reports whether the call may write state, leaving aside an init that copies it.
func (c *Call) WritesState() bool {
	switch c.Command {
	case Apply, Destroy, Refresh, Import, Taint, Untaint, StatePush, StateReplaceProvider:
		return true
	case StateMove, StateRemove:
		return !c.Is("dry-run", true)
	case WorkspaceNew:
		return c.File("state") != ""
	}
	return false
}

// UsesBackend reports whether the call opens the directory's state, to read it or to write it.
func (c *Call) UsesBackend() bool {
	group, _, _ := strings.Cut(string(c.Command), " ")
	return c.WritesState() ||
		slices.Contains([]Command{Plan, Show, Output, ForceUnlock, "console", "graph", "state", "workspace"}, Command(group))
}

// ParsesState reports whether the call fails if the workspace's state cannot be parsed. It is false where that is not certain.
func (c *Call) ParsesState() bool {
	switch c.Command {
	case Init, Plan, Apply, Destroy, Refresh, Import, Taint, Untaint, Show, StateMove, StateRemove, "state list", "state show":
		return !c.Garbled && c.PlanFile() == "" && !c.Has("config", "module", "from-module")
	}
	return false
}

// IsVersionProbe reports whether the call is the one by which Terragrunt finds out if OpenTofu is there.
func (c *Call) IsVersionProbe() bool { return slices.Equal(c.Args, []string{"-version"}) }

// File locates the file that a flag names. OpenTofu takes an empty value for none, and so does this.
func (c *Call) File(flag string) string {
	if name, _ := c.Value(flag); name != "" {
		return c.Path(name)
	}
	return ""
}

// FileOperand locates the file that the first operand names, if any.
func (c *Call) FileOperand() string {
	if len(c.Operands) == 0 || c.Operands[0] == "" {
		return ""
	}
	return c.Path(c.Operands[0])
}

// PlanFile is the saved plan that apply or show is given, or "". For show it may be a state file.
func (c *Call) PlanFile() string {
	switch c.Command {
	case Show:
		return cmp.Or(c.File("plan"), c.FileOperand())
	case Apply:
		return c.FileOperand()
	}
	return ""
}

// TestDirectory is where test files are, beside those in the root module.
func (c *Call) TestDirectory() string {
	dir, _ := c.Value("test-directory")
	return cmp.Or(dir, "tests")
}

// DataDir is OpenTofu's data directory, normally .terraform.
func (c *Call) DataDir(getenv func(string) string) string {
	return c.Path(cmp.Or(getenv("TF_DATA_DIR"), ".terraform"))
}

// Path locates a path that OpenTofu will take relative to its working directory.
func (c *Call) Path(path string) string { return Within(c.Dir, path) }

// Within locates a path as a program that runs in dir would.
func Within(dir, path string) string {
	switch {
	case filepath.IsAbs(path), filepath.VolumeName(path) != "":
		return path
	case path != "" && os.IsPathSeparator(path[0]):
		return filepath.VolumeName(dir) + path // On Windows, the top of dir's drive.
	}
	return filepath.Join(dir, path)
}

// WithFlag returns the arguments with a boolean flag right after the command. It declines if the
// user set that flag, or if a variable supplies an operand, which the flag would come after.
func (c *Call) WithFlag(name string) ([]string, bool) {
	if c.Has(name) || c.variableOperand || c.Garbled {
		return c.Args, false
	}
	return slices.Insert(slices.Clone(c.Args), c.commandEnd, "-"+name), true
}
