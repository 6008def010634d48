package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"

	"tofuw/internal/catalog"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/resolve"
)

// resolveDir makes the choice that init would.
func resolveDir(tree *project.Tree, dir string, access catalog.Access) (*project.Root, catalog.Choice, error) {
	root, err := tree.OpenDir(dir)
	if err != nil {
		return nil, catalog.Choice{}, err
	}
	choice, err := root.Choose(access)
	return root, choice, cmp.Or(err, choice.Conflict)
}

type resolveReport struct {
	Version   string           `json:"version"`
	Basis     resolve.Basis    `json:"basis"`
	Today     project.Today    `json:"today"`
	Installed bool             `json:"installed"`
	Path      string           `json:"path,omitempty"`
	Reasons   []resolve.Reason `json:"reasons"`
	Guessed   bool             `json:"guessed,omitempty"`
	Unchecked []string         `json:"unchecked_modules,omitempty"`
	Findings  []finding.JSON   `json:"findings,omitempty"`
}

func defineResolve(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print the release and the reasons as JSON")
	return func(a *app, dir string, operands []string) error {
		if err := atMost(1, operands); err != nil {
			return err
		}
		dir = located(dir, operands)[0]
		tree := a.tree(dir)
		defer tree.Save()
		root, choice, err := resolveDir(tree, dir, catalog.ToName)
		if err != nil {
			return err
		}
		unchecked, warnings := root.View(choice.Version).UnseenModules(), root.ChoiceWarnings(choice.Version)
		today := root.Today()
		if *asJSON {
			report := resolveReport{
				Version: choice.Version.String(), Basis: choice.Basis, Reasons: choice.Reasons,
				Guessed: choice.Guessed, Unchecked: unchecked, Findings: finding.ToJSON(warnings),
				Today: today,
			}
			if path, found := a.catalog.LocalBinary(choice.Version); found {
				report.Installed, report.Path = true, path
			}
			return finding.WriteJSON(os.Stdout, report)
		}
		a.warn(choice.Caveat())
		_ = a.tell(project.Ruling{Findings: warnings})
		if today.Program == project.Terraform {
			a.Say("today this directory runs " + today.String())
		}
		for _, reason := range choice.Reasons {
			a.Say(reason.String())
		}
		if len(unchecked) > 0 {
			a.Say("these modules are not downloaded yet, and may need another release: " + finding.Abridged(unchecked, 10))
		}
		_, err = fmt.Println(choice.Version)
		return err
	}
}
