// Command replay runs the conformance cases on real binaries, and reports each result that differs from the record.
//
//	go run ./internal/dev/conformance/replay [-providers DIR] [-run REGEXP] [-record] BINARY...
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"tofuw/internal/dev/conformance"
)

func main() {
	providers := flag.String("providers", ".tools/providers", "filesystem mirror with the null, local and random providers")
	pattern := flag.String("run", "", "replay only the cases whose names match this `regexp`")
	record := flag.Bool("record", false, "write the results to "+conformance.ResultsFile)
	flag.Parse()
	if err := replay(flag.Args(), *providers, *pattern, *record); err != nil {
		fmt.Fprintln(os.Stderr, "replay:", err)
		os.Exit(1)
	}
}

func replay(binaries []string, providers, pattern string, save bool) error {
	cases, casesErr := conformance.Cases()
	record, recordErr := conformance.Recorded()
	wanted, patternErr := regexp.Compile(pattern)
	_, providersErr := os.Stat(providers)
	if err := errors.Join(casesErr, recordErr, patternErr, providersErr); err != nil {
		return err
	}
	cases = slices.DeleteFunc(cases, func(c conformance.Case) bool { return !wanted.MatchString(c.Name) })
	if len(binaries) == 0 || len(cases) == 0 {
		return errors.New("nothing to replay: name a tofu or terraform binary, and check -run")
	}
	var all []conformance.Result
	differences := 0
	for _, path := range binaries {
		player, err := conformance.NewPlayer(path, providers)
		if err != nil {
			return err
		}
		results, err := playAll(player, cases)
		if err != nil {
			return err
		}
		for _, got := range results {
			if want, found := record.Of(got.Case).Nearest(got.Binary); !found || want.Step != got.Step {
				differences++
				fmt.Printf("%s: %s: %s; recorded for %s: %s\n", got.Case, got.Binary,
					describe(got), cmp.Or(want.Binary, "none"), describe(want))
			}
		}
		fmt.Printf("%s: %d cases replayed\n", player.Binary, len(results))
		all = append(all, results...)
	}
	if save {
		return record.Save(conformance.ResultsFile, all)
	}
	if differences > 0 {
		return fmt.Errorf("%d results differ from the record", differences)
	}
	return nil
}

func playAll(player conformance.Player, cases []conformance.Case) ([]conformance.Result, error) {
	results := make([]conformance.Result, len(cases))
	var group errgroup.Group
	group.SetLimit(2 * runtime.NumCPU()) // Many cases only wait for a closed port.
	for i, c := range cases {
		group.Go(func() error {
			dir, err := os.MkdirTemp("", "case")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			err = c.Write(dir)
			if err == nil {
				results[i], err = player.Play(c, dir)
			}
			return err
		})
	}
	return results, group.Wait()
}

func describe(result conformance.Result) string {
	if result.Step == "" {
		return "accepted"
	}
	return "refused at " + result.Step + " (" + result.Error + ")"
}
