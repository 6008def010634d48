package main

import (
	"cmp"
	"flag"
	"os"

	"tofuw/internal/cmdline"
	"tofuw/internal/discover"
	"tofuw/internal/manyroots"
	"tofuw/internal/onpath"
	"tofuw/internal/pins"
	"tofuw/internal/project"
	"tofuw/resolve"
)

// editFlags is the flags that migrate and pin share.
type editFlags struct {
	discover.Selection
	showDiff, all bool
}

func defineEditFlags(flags *flag.FlagSet) *editFlags {
	c := &editFlags{Selection: discover.Selection{Recursive: true}}
	excludeFlag(flags, &c.Selection)
	flags.BoolVar(&c.showDiff, "diff", false, "print the edits as a patch, and change nothing")
	flags.BoolVar(&c.all, "all", false, "list every root and file, instead of a summary")
	return c
}

func defineMigrate(flags *flag.FlagSet) action {
	c := defineEditFlags(flags)
	to := flags.String("to", "", "pin this `version`, instead of the newest release that can run each root")
	unsafe := flags.Bool("unsafe-fixes", false, "include the fixes that can change what the configuration does")
	return func(a *app, dir string, operands []string) error {
		version, err := a.askedFor(dir, *to, "-to")
		if err != nil {
			return err
		}
		c.WorkDir, c.Dirs, c.Fetch = dir, located(dir, operands), !a.catalog.Settings.Offline
		tree := a.tree(c.Dirs[0]).FilePinsOnly()
		defer tree.Save()
		roots, err := everyRoot(tree, c.Selection)
		if err != nil {
			return err
		}
		migration, err := manyroots.Migrate(tree, roots, c.Dirs, version, *unsafe)
		if err != nil {
			return err
		}
		for _, text := range migration.Warnings {
			a.warn(text)
		}
		if c.showDiff {
			migration.WriteUnpinned(os.Stderr, c.all)
			return cmp.Or(migration.WriteDiff(os.Stdout), migration.Unchecked, exitIf(migration.Blocked))
		}
		made, writeErr := migration.Apply()
		// What is left is read from the files as they now are. No edit changes what there is to fetch.
		tree, c.Fetch = tree.Afresh(), false
		roots, err = everyRoot(tree, c.Selection)
		if err != nil {
			return cmp.Or(writeErr, err)
		}
		after := manyroots.Survey(tree, roots.Selected, project.Question{})
		migration.Write(os.Stdout, made, after, a.screen(), c.all, onpath.HasTerraformLink(os.Environ()))
		return cmp.Or(writeErr, after.Fault(), exitIf(migration.Blocked || after.Has(manyroots.Blocked)))
	}
}

func exitIf(failed bool) error {
	if failed {
		return exitError{code: 1}
	}
	return nil
}

// askedFor returns the version that was typed, or else the pin that a variable or the program's name sets.
// It warns that such a pin overrules whatever file is written.
func (a *app) askedFor(dir, typed, origin string) (resolve.Pin, error) {
	version, err := versionArgument(typed, origin)
	found, _ := (&pins.Finder{Program: os.Args[0], Getenv: os.Getenv}).Find(dir)
	if err != nil || found.Pin.IsZero() || found.Pin.File != "" {
		return version, err
	}
	a.warn(found.Pin.Place + " pins " + found.Pin.Text + ", and overrides every pin file")
	if version.IsZero() {
		return found.Pin, nil
	}
	return version, nil
}

func definePin(flags *flag.FlagSet) action {
	c := defineEditFlags(flags)
	recursive := flags.Bool("recursive", false, "pin every root below too; one that cannot move is left on its version")
	return func(a *app, dir string, operands []string) error {
		if err := atMost(1, operands); err != nil {
			return err
		}
		if len(c.Exclude) > 0 && !*recursive {
			return usageError{"-exclude needs -recursive, because a single pin applies to every root below it"}
		}
		version, err := a.askedFor(dir, append(operands, "")[0], cmdline.Typed)
		if err != nil {
			return err
		}
		c.WorkDir, c.Dirs, c.Fetch = dir, []string{dir}, *recursive && !a.catalog.Settings.Offline
		tree := a.tree(dir).FilePinsOnly()
		defer tree.Save()
		var repinning manyroots.Repinning
		roots, err := everyRoot(tree, c.Selection)
		if !*recursive { // A directory can be pinned before it has any configuration.
			repinning, err = manyroots.Pin(tree, dir, roots, version)
		} else if err == nil {
			repinning, err = manyroots.PinRecursive(tree, dir, roots, version)
		}
		if err != nil {
			return err
		}
		for _, text := range repinning.Warnings {
			a.warn(text)
		}
		if c.showDiff {
			return repinning.WriteDiff(os.Stdout)
		}
		made, err := repinning.Apply()
		repinning.Write(os.Stdout, made, a.screen(), c.all)
		return err
	}
}
