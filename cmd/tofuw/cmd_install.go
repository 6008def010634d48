package main

import (
	"flag"
	"fmt"
	"os"

	"tofuw/internal/catalog"
	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/release"
	"tofuw/resolve"
)

type installReport struct {
	Version string `json:"version"`
	Path    string `json:"path"`
}

func defineInstall(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print the releases and their paths as JSON")
	return func(a *app, dir string, operands []string) error {
		choices, err := a.toInstall(dir, operands)
		if err != nil {
			return err
		}
		// A release that is named goes into the cache. For a directory, the tofu on PATH will do.
		obtain := a.catalog.Install
		if len(operands) == 0 {
			obtain = a.catalog.Binary
		}
		var installed []installReport
		var versions []release.Version
		for _, choice := range choices {
			if choice.IndexFault != nil {
				a.warn(choice.Caveat())
			}
			path, err := obtain(choice.Version)
			if err != nil && len(operands) == 0 {
				return project.WhoAsked(choice, err)
			} else if err != nil {
				return err
			}
			installed = append(installed, installReport{choice.Version.String(), path})
			versions = append(versions, choice.Version)
			if !*asJSON {
				fmt.Printf("OpenTofu %s is at %s\n", choice.Version, path)
			}
		}
		err = a.supplyStateCheck(versions, func() (release.Version, error) {
			_, added, err := a.catalog.InstallForStateCheck()
			return added, err
		})
		if err != nil || !*asJSON {
			return err
		}
		return finding.WriteJSON(os.Stdout, installed)
	}
}

func (a *app) toInstall(dir string, operands []string) ([]catalog.Choice, error) {
	if len(operands) == 0 {
		tree := a.tree(dir)
		defer tree.Save()
		_, choice, err := resolveDir(tree, dir, catalog.ToRun)
		return []catalog.Choice{choice}, err
	}
	choices := make([]catalog.Choice, len(operands))
	for i, operand := range operands {
		pin, err := resolve.ParsePin(operand, cmdline.Typed)
		if err == nil {
			choices[i], err = a.catalog.Resolve(pin, catalog.ToRun)
		}
		if err != nil {
			return nil, err
		}
	}
	return choices, nil
}
