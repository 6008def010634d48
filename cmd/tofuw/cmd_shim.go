package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"

	"tofuw/internal/cmdline"
	"tofuw/internal/onpath"
)

// ownPath prefers the path that tofuw was started by: a package manager's link outlives the versioned file behind it.
func ownPath() (string, error) {
	if path, err := osexec.LookPath(os.Args[0]); err == nil && onpath.IsSelf(path) {
		return filepath.Abs(path)
	}
	return os.Executable()
}

// firstOnPath returns what the name tofu leads to, and a sentence if that is not tofuw.
func firstOnPath() (path, advice string) {
	path, err := osexec.LookPath("tofu")
	switch {
	case err != nil:
		return "", "PATH has no tofu, so Terragrunt and editors will not find tofuw; run tofuw shim with a directory on PATH"
	case !onpath.IsSelf(path):
		return path, "PATH finds " + path + " first, which is not this tofuw; put the shim's directory before it"
	}
	return path, ""
}

func defineShim(*flag.FlagSet) action {
	return func(a *app, dir string, operands []string) error {
		self, err := ownPath()
		if err := cmp.Or(atMost(1, operands), err); err != nil {
			return err
		}
		home := filepath.Dir(self)
		if len(operands) == 1 {
			home = cmdline.Within(dir, operands[0])
		}
		shim := filepath.Join(home, a.catalog.Cache.Platform.Executable("tofu"))
		if err := onpath.Shim(self, shim); err != nil {
			return err
		}
		fmt.Printf("%s runs tofuw\n", shim)
		if _, advice := firstOnPath(); advice != "" {
			a.warn(home + " does not come first on PATH yet")
		}
		return nil
	}
}
