package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"tofuw/exec"
	"tofuw/internal/cmdline"
)

// complete answers the shell's Tab key. tofuw completes its own commands, and an installed
// release completes OpenTofu's. It never downloads, and never complains.
func (a *app) complete(args []string) {
	before, partial := wordsAtCursor(os.Getenv("COMP_LINE"), os.Getenv("COMP_POINT"))
	candidates, alsoOpenTofus := a.completions(before, partial)
	for _, candidate := range candidates {
		if strings.HasPrefix(candidate, partial) {
			fmt.Println(candidate)
		}
	}
	if !alsoOpenTofus {
		return
	}
	if binary, found := a.installedBinary(); found {
		_, _ = exec.Replace(exec.Command{Path: binary, Args: args, Env: os.Environ()})
	}
}

// wordsAtCursor returns the word that is being typed, and the words between it and the program's global options.
func wordsAtCursor(line, cursor string) (before []string, partial string) {
	characters := []rune(line)
	if end, err := strconv.Atoi(cursor); err == nil && end >= 0 && end < len(characters) {
		line = string(characters[:end])
	}
	words := strings.Fields(line)
	if len(words) < 2 {
		return nil, ""
	}
	before = words[1:]
	if !strings.HasSuffix(line, " ") {
		before, partial = before[:len(before)-1], before[len(before)-1]
	}
	return cmdline.Parse(before, func(string) string { return "" }).Rest, partial
}

func (a *app) completions(before []string, partial string) (candidates []string, alsoOpenTofus bool) {
	if len(before) == 0 || slices.Equal(before, []string{string(cmdline.Help)}) {
		return commandNames(), len(before) == 0
	}
	own, _, isOwn := ownCommand(before[:1])
	if !isOwn {
		return nil, true
	}
	flags := flag.NewFlagSet(own.name, flag.ContinueOnError)
	own.define(flags)
	if values, expected := flagValues(flags, before[len(before)-1]); expected {
		return values, false
	}
	switch {
	case strings.HasPrefix(partial, "-"):
		flags.VisitAll(func(f *flag.Flag) { candidates = append(candidates, "-"+f.Name) })
		candidates = append(candidates, "-help")
	case own.name == "cache" && slices.Contains(before, "prune"):
		for _, v := range a.catalog.Installed() {
			candidates = append(candidates, v.String())
		}
	case own.name == "cache" && !slices.Contains(before, "list"):
		candidates = []string{"list", "prune"}
	}
	return candidates, false
}

// flagValues reports whether word is a flag that expects a value, and lists the values if there are only a few.
func flagValues(flags *flag.FlagSet, word string) (values []string, expected bool) {
	f := flags.Lookup(strings.TrimLeft(word, "-"))
	if f == nil || !strings.HasPrefix(word, "-") {
		return nil, false
	}
	if boolean, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && boolean.IsBoolFlag() {
		return nil, false
	}
	if format, ok := f.Value.(*formatValue); ok {
		for _, name := range format.formats {
			values = append(values, string(name))
		}
	}
	return values, true
}
