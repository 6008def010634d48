package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"tofuw/internal/cmdline"
	"tofuw/internal/download"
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
	flags.Func("platform", "a `platform` such as linux_arm64; repeat it for more (default: this machine's)", func(text string) error {
		platform, err := release.ParsePlatform(text)
		platforms = append(platforms, platform)
		return err
	})
	asJSON := flags.Bool("json", false, "print the releases and their archives as JSON")
	return func(a *app, dir string, operands []string) error {
		if len(operands) < 2 {
			return usageError{"name a directory and at least one version"}
		}
		if a.Offline {
			return errors.New("TOFUW_OFFLINE is set, and a mirror needs the signed archives\nUnset it")
		}
		if a.silent = *asJSON; len(platforms) == 0 {
			platforms = append(platforms, a.cache.Platform)
		}
		var mirrored []mirroredRelease
		for _, text := range operands[1:] {
			entry, err := a.mirrorRelease(cmdline.Within(dir, operands[0]), text, platforms)
			if err != nil {
				return fmt.Errorf("cannot mirror %s: %w", text, err)
			}
			if mirrored = append(mirrored, entry); !*asJSON {
				fmt.Printf("OpenTofu %s is mirrored for %s\n", entry.Version, finding.Plural(len(platforms), "platform"))
			}
		}
		if *asJSON {
			return finding.WriteJSON(os.Stdout, mirrored)
		}
		return nil
	}
}

func (a *app) mirrorRelease(dir, text string, platforms []release.Platform) (entry mirroredRelease, err error) {
	pin, err := resolve.ParsePin(text, cmdline.Typed)
	if err != nil {
		return entry, err
	}
	err = a.online(func(ctx context.Context, source *download.Source) error {
		var listed []release.Version
		if pin.Exact.IsZero() {
			if listed, err = source.Releases(ctx, platforms...); err != nil {
				return err
			}
		}
		v, err := pin.Among(listed)
		if err != nil {
			return err
		}
		entry.Version = v.String()
		entry.Archives, err = source.Mirror(ctx, dir, v, platforms)
		return err
	})
	return entry, err
}
