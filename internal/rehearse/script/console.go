package script

import (
	"fmt"

	"tofuw/exec"
	"tofuw/internal/release"
)

func (f *forwarding) console() (exec.Result, error) {
	args, err := f.consoleArguments()
	if err != nil {
		return exec.Result{}, f.refuse(err)
	}
	return exec.Replace(f.command(args))
}

// consoleArguments keeps console from locking the state, which in most programs it does for as long as it runs.
func (f *forwarding) consoleArguments() ([]string, error) {
	old := f.call.Old
	version := old.Release()
	isFrom := func(minor, patch int) bool {
		return release.Compare(version, release.Version{Major: 1, Minor: minor, Patch: patch}) >= 0
	}
	switch {
	case old.IsTerraform() && isFrom(15, 5) && !isFrom(16, 0): // It takes no lock, but nothing promises that of other releases.
		return f.call.Line.Args, nil
	case !old.IsTerraform() && isFrom(12, 3): // Earlier patches of 1.12 accept the flag, and lock all the same.
		return withFlag(&f.call.Line, f.call.Env, "lock", "false")
	}
	copied, err := f.call.CopyLocalState()
	if err != nil {
		return nil, err
	}
	if copied == "" {
		return nil, fmt.Errorf("it would lock the state, and %s has no flag to prevent that", old)
	}
	return withFlag(&f.call.Line, f.call.Env, "state", copied)
}
