package main

import (
	"flag"
	"fmt"
	"os"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/resolve"
)

type mirroredRelease struct {
	Version  string   `json:"version"`
	Archives []string `json:"archives"`
}

func defineMirror(flags *flag.FlagSet) action {
	var platforms []release.Platform
	const platformUsage = "a `platform` such as linux_arm64 (repeatable; default: this machine's)"
	flags.Func("platform", platformUsage, func(text string) error {
		platform, err := release.ParsePlatform(text)
		platforms = append(platforms, platform)
		return err
	})
	asJSON := flags.Bool("json", false, "print the releases and their archives as JSON")
	return func(a *app, dir string, operands []string) error {
		if len(operands) < 2 {
			return usageError{"give a directory and at least one version"}
		}
		if len(platforms) == 0 {
			platforms = append(platforms, a.catalog.Cache.Platform)
		}
		target := cmdline.Within(dir, operands[0])
		var mirrored []mirroredRelease
		var versions []release.Version
		for _, text := range operands[1:] {
			pin, err := resolve.ParsePin(text, cmdline.Typed)
			if err != nil {
				return err
			}
			v, archives, err := a.catalog.Mirror(target, pin, platforms)
			if err != nil {
				return err
			}
			mirrored = append(mirrored, mirroredRelease{v.String(), archives})
			versions = append(versions, v)
			if !*asJSON {
				fmt.Printf("OpenTofu %s is mirrored for %s\n", v, finding.Plural(len(platforms), "platform"))
			}
		}
		err := a.supplyStateCheck(versions, func() (release.Version, error) {
			return a.catalog.MirrorForStateCheck(target, platforms)
		})
		if err != nil || !*asJSON {
			return err
		}
		return finding.WriteJSON(os.Stdout, mirrored)
	}
}
