package main

import (
	"cmp"
	"flag"
	"os"

	"tofuw/internal/cmdline"
	"tofuw/internal/console"
	"tofuw/internal/discover"
	"tofuw/internal/manyroots"
	"tofuw/internal/project"
)

func defineStatus(flags *flag.FlagSet) action {
	selection := discover.Selection{Recursive: true}
	excludeFlag(flags, &selection)
	fetchFlag(flags, &selection)
	format := formatFlag(flags, manyroots.StatusFormats)
	all := flags.Bool("all", false, "list every root, instead of groups")
	reports := flags.String("rehearsals", "", "a `directory` of JSON reports from tofuw rehearse, to show beside each root")
	version := flags.String("opentofu-version", "",
		"the `release` to check against, such as 1.12 (default: what resolve picks for each root)")
	return func(a *app, dir string, operands []string) error {
		if *version == everyMinorVersion {
			*version = "" // The table has every minor version anyway.
		}
		if err := a.prepareFetch(&selection); err != nil {
			return err
		}
		pin, err := a.versionToCheck(*version, "-opentofu-version")
		if err != nil {
			return err
		}
		selection.WorkDir, selection.Dirs = dir, located(dir, operands)
		tree := a.tree(selection.Dirs[0])
		var rehearsals *manyroots.Rehearsals
		if *reports != "" {
			rehearsals, err = manyroots.ReadRehearsals(cmdline.Within(dir, *reports), tree.PlaceInCheckout())
			if err != nil {
				return err
			}
		}
		defer tree.Save()
		roots, err := everyRoot(tree, selection)
		if err != nil {
			return err
		}
		status := manyroots.Survey(tree, roots.Selected, project.Question{Version: pin})
		if rehearsals != nil {
			status.Gather(rehearsals)
		}
		return cmp.Or(status.Write(os.Stdout, *format, a.screen(), *all), rehearsals.Fault())
	}
}

// screen describes stdout.
func (a *app) screen() manyroots.Screen {
	return manyroots.Screen{Width: console.Width(os.Stdout), Colour: a.colours(os.Stdout)}
}
