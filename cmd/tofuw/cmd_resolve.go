package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"tofuw/internal/cmdline"
	"tofuw/internal/download"
	"tofuw/internal/finding"
	"tofuw/internal/pins"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// initCall is the init that tofuw's own commands reason about.
func initCall(dir string, flags ...string) (*cmdline.Call, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s: %w", dir, errors.New("not a directory"))
	}
	call := cmdline.Parse(append([]string{string(cmdline.Init)}, flags...), os.Getenv)
	call.Dir, call.Command = physical(dir), cmdline.Init
	call.Flags = slices.DeleteFunc(call.Flags, func(flag cmdline.Flag) bool { return flag.Name == "json" }) // It would make the call silent.
	return &call, nil
}

// resolveDir makes the choice that init would. With a pin given, the directory's own is left aside.
func (a *app) resolveDir(dir string, pin resolve.Pin, how reach) (*project, resolve.Choice, error) {
	call, err := initCall(dir)
	if err != nil {
		return nil, resolve.Choice{}, err
	}
	p, err := a.open(call)
	if !pin.IsZero() {
		p.pin, p.upgrade = pin, p.upgrade || pin.Wish == resolve.Newest
	} else if err != nil {
		return nil, resolve.Choice{}, err
	}
	defer p.save()
	choice, err := a.choose(p, how)
	return p, choice, cmp.Or(err, choice.Conflict)
}

// resolveVersion turns an operand such as 1.12 into a release, whatever the directory says.
func (a *app) resolveVersion(text string) (release.Version, error) {
	pin, err := resolve.ParsePin(text, cmdline.Typed)
	if err != nil {
		return release.Version{}, err
	}
	if pin.Wish == resolve.Any {
		pin.Wish = resolve.Newest
	}
	choice, err := a.chooseFrom(resolve.Input{Pin: pin, Init: true}, useIndex)
	return choice.Version, err
}

type resolveReport struct {
	Version   string           `json:"version"`
	Basis     resolve.Basis    `json:"basis"`
	Installed bool             `json:"installed"`
	Path      string           `json:"path,omitempty"`
	Reasons   []resolve.Reason `json:"reasons"`
	Unchecked []string         `json:"unchecked_modules,omitempty"`
}

func defineResolve(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print the release and the reasons as JSON")
	return func(a *app, dir string, operands []string) error {
		if err := atMost(1, operands); err != nil {
			return err
		}
		if len(operands) == 1 {
			dir = cmdline.Within(dir, operands[0])
		}
		a.silent = *asJSON
		p, choice, err := a.resolveDir(dir, resolve.Pin{}, useIndexOrList)
		if err != nil {
			return err
		}
		unchecked := p.load().For(choice.Version).Unchecked
		if *asJSON {
			report := resolveReport{Version: choice.Version.String(), Basis: choice.Basis, Reasons: choice.Reasons, Unchecked: unchecked}
			if path, found := a.atHand(choice.Version); found {
				report.Installed, report.Path = true, path
			}
			return finding.WriteJSON(os.Stdout, report)
		}
		for _, reason := range choice.Reasons {
			a.sayf("%s", reason)
		}
		if len(unchecked) > 0 {
			a.sayf("not counted until init has downloaded them: %s", abridge(unchecked))
		}
		_, err = fmt.Println(choice.Version)
		return err
	}
}

type installReport struct {
	Version string `json:"version"`
	Path    string `json:"path"`
}

func defineInstall(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print the releases and their paths as JSON")
	return func(a *app, dir string, operands []string) error {
		a.silent = *asJSON
		var versions []release.Version
		for _, operand := range operands {
			v, err := a.resolveVersion(operand)
			if err != nil {
				return err
			}
			versions = append(versions, v)
		}
		obtain := a.install
		if len(operands) == 0 {
			_, choice, err := a.resolveDir(dir, resolve.Pin{}, useIndex)
			if err != nil {
				return err
			}
			versions = append(versions, choice.Version)
			obtain = func(release.Version) (string, error) { return a.chosenBinary(choice) }
		}
		var installed []installReport
		for _, v := range versions {
			path, err := obtain(v)
			if err != nil {
				return err
			}
			if installed = append(installed, installReport{v.String(), path}); !*asJSON {
				fmt.Printf("OpenTofu %s is at %s\n", v, path)
			}
		}
		if *asJSON {
			return finding.WriteJSON(os.Stdout, installed)
		}
		return nil
	}
}

func definePin(*flag.FlagSet) action {
	return func(a *app, dir string, operands []string) error {
		if err := atMost(1, operands); err != nil {
			return err
		}
		var pin resolve.Pin
		if len(operands) == 1 {
			var err error
			if pin, err = resolve.ParsePin(operands[0], cmdline.Typed); err != nil {
				return err
			}
		}
		_, choice, err := a.resolveDir(dir, pin, useIndexOrList)
		if err != nil {
			return err
		}
		if err := a.confirmExists(choice.Version); err != nil {
			return err
		}
		path, err := pins.WritePin(dir, choice.Version)
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", path, err)
		}
		fmt.Printf("Pinned OpenTofu %s in %s\n", choice.Version, filepath.ToSlash(path))
		if now, err := findPin(dir); err == nil && now.Exact != choice.Version {
			a.sayf("warning: %s comes first, and pins %s", now.Place, now.Text)
		}
		return nil
	}
}

// confirmExists catches a mistyped version before it is committed. Without an index, it gives the benefit of the doubt.
func (a *app) confirmExists(v release.Version) error {
	if _, found := a.atHand(v); found || a.Offline || a.isRelease(v) {
		return nil
	}
	listed, err := a.currentReleases()
	if isInterrupted(err) {
		return err
	}
	if err == nil && !slices.Contains(listed, v) {
		return fmt.Errorf("OpenTofu %s: %w in the index\nCheck the version", v, download.ErrNotFound)
	}
	return nil
}
