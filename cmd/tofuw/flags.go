package main

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/discover"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/resolve"
)

// The flags that several of tofuw's commands share.

// formatFlag declares -format, and -json as its short form.
func formatFlag(flags *flag.FlagSet, formats []finding.Format) *finding.Format {
	value := &formatValue{formats[0], formats}
	flags.Var(value, "format", "the report's `format`: "+value.choices())
	flags.BoolFunc("json", "short for -format json", func(string) error { return value.Set(string(finding.AsJSON)) })
	flags.Bool("no-color", false, "print no colour")
	return &value.format
}

type formatValue struct {
	format  finding.Format
	formats []finding.Format
}

func (v *formatValue) String() string { return string(v.format) }

func (v *formatValue) choices() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(v.formats), "[]"), " ", ", ")
}

func (v *formatValue) Set(text string) error {
	v.format = finding.Format(text)
	if !slices.Contains(v.formats, v.format) {
		return fmt.Errorf("it is not one of %s", v.choices())
	}
	return nil
}

// mannerOf reads from a command's parsed flags how it wants to print.
func mannerOf(flags *flag.FlagSet) manner {
	value := func(name string) string {
		if f := flags.Lookup(name); f != nil {
			return f.Value.String()
		}
		return ""
	}
	format := finding.Format(value("format"))
	return manner{
		silent: value("json") == "true" || format != "" && format != finding.AsText, plain: value("no-color") == "true",
	}
}

// excludeFlag declares -exclude. An empty value, as a pipeline's unset input gives, leaves out nothing.
func excludeFlag(flags *flag.FlagSet, selection *discover.Selection) {
	const usage = "leave out the roots that match this `pattern`, written as in .gitignore (repeatable)"
	flags.Func("exclude", usage, func(glob string) error {
		if glob != "" {
			selection.Exclude = append(selection.Exclude, glob)
		}
		return nil
	})
}

// fetchFlag declares -fetch. A command that has it passes its selection through prepareFetch.
func fetchFlag(flags *flag.FlagSet, selection *discover.Selection) {
	flags.BoolVar(&selection.Fetch, "fetch", false,
		"download missing remote modules, look up providers and refresh the release index")
}

// prepareFetch refreshes the index for -fetch. It withdraws the flag if TOFUW_OFFLINE is set, since no flag may break
// that promise. Either shortfall becomes a finding, as well as a warning on stderr.
func (a *app) prepareFetch(selection *discover.Selection) error {
	if !selection.Fetch {
		return nil
	}
	if a.catalog.Settings.Offline {
		selection.Fetch, selection.FetchShortfall = false, "TOFUW_OFFLINE is set"
		printLines("warning: -fetch fetches nothing while TOFUW_OFFLINE is set, so only what is already downloaded is checked")
		return nil
	}
	refreshed, err := a.refreshIndex()
	if !refreshed {
		selection.FetchShortfall = "the index of releases could not be refreshed"
	}
	return err
}

// isGiven reports whether the command line has one of the flags, whatever its value.
func isGiven(flags *flag.FlagSet, names ...string) (given bool) {
	flags.Visit(func(f *flag.Flag) { given = given || slices.Contains(names, f.Name) })
	return given
}

// located returns the DIR operands as seen from where tofuw was started. With none, it is the working directory.
func located(dir string, operands []string) []string {
	if len(operands) == 0 {
		return []string{dir}
	}
	dirs := make([]string, len(operands))
	for i, operand := range operands {
		dirs[i] = cmdline.Within(dir, operand)
	}
	return dirs
}

// versionArgument reads a version from a flag or an operand. The empty text gives the zero pin.
func versionArgument(text, origin string) (resolve.Pin, error) {
	if text == "" {
		return resolve.Pin{}, nil
	}
	return resolve.ParsePin(text, origin)
}

// everyRoot opens a selection for a command that cannot go on without all of it.
func everyRoot(tree *project.Tree, selection discover.Selection) (discover.Found, error) {
	roots, err := discover.Roots(tree, selection)
	return roots, cmp.Or(err, roots.Err())
}
