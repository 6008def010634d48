package modcache

import (
	"cmp"
	"path/filepath"
	"strings"

	"tofuw/internal/finding"
	"tofuw/internal/redact"
)

// read finds what came of one call in the output of tofu get. A download counts only if OpenTofu got as far as
// looking for the subdirectory in it. Output that is not understood is a failure, never a package.
func (w Wanted) read(output, call, constraint string) (got outcome) {
	top := ".terraform/modules/" + call + "/"
	for line := range strings.Lines(output) {
		line = filepath.ToSlash(strings.TrimSpace(line))
		if words := strings.Fields(line); len(words) == 5 && words[0] == "Downloading" && words[4] == call+"..." && w.Registry {
			got.version = words[2]
		}
		dir, isOurs := strings.CutPrefix(line, "- "+call+" in "+top)
		if isOurs && strings.HasSuffix(dir, missingSubdir) && got.version != "" {
			got.within = strings.TrimSuffix(strings.TrimSuffix(dir, missingSubdir), "/")
			return got
		}
	}
	var own, general string
	for _, diagnostic := range strings.Split("\n"+output, "\nError: ")[1:] {
		// On Windows, the path is quoted with its backslashes doubled.
		if !w.Registry && strings.Contains(strings.ReplaceAll(diagnostic, `\\`, "/"), top+missingSubdir) ||
			!w.Registry && lacksSubdirectory(diagnostic) {
			return got
		}
		if strings.Contains(diagnostic, " on "+call+".tf line ") {
			own = cmp.Or(own, diagnostic)
		} else if !strings.Contains(diagnostic, ".tf line ") {
			general = cmp.Or(general, diagnostic)
		}
	}

	summary, _, _ := strings.Cut(own, "\n")
	host, name, _ := strings.Cut(w.Package, "/")
	summary = strings.TrimSpace(summary)
	switch {
	case w.Registry && (summary == "Module not found" || summary == "Module has no versions"):
		return outcome{absent: true, failure: host + " has no module " + name}
	case w.Registry && summary == "Unresolvable module version constraint":
		_, newest, _ := strings.Cut(strings.Join(strings.Fields(own), " "), "newest available version is ")
		newest, _, _ = strings.Cut(newest, " ")
		return outcome{
			absent: true, failure: host + " has no version of " + name + " that meets \"" +
				constraint + "\"; its newest is " + strings.TrimSuffix(newest, "."),
		}
	}
	diagnostic := strings.ReplaceAll(cmp.Or(own, general, output), "//"+missingSubdir, "")
	diagnostic, isSafe := redact.Message(diagnostic, w.String())
	if !isSafe {
		return outcome{failure: malformedAddress}
	}
	return outcome{failure: finding.Shortened(gist(diagnostic, call), 300)}
}

const malformedAddress = "the address looks mistyped, so the error is not shown, in case it quotes a secret. " +
	"Percent-encode any password, and join the parameters after the ? with &. To see the error, run tofu get"

// lacksSubdirectory recognises the error that follows a download which is not from a registry.
func lacksSubdirectory(diagnostic string) bool {
	return strings.Contains(strings.Join(strings.Fields(diagnostic), " "), `subdir "`+missingSubdir+`" not found`)
}

// gist cuts a diagnostic down to its cause, on one line, with no word of the call that tofuw made up.
func gist(diagnostic, call string) string {
	var words []string
	for line := range strings.Lines(diagnostic) {
		if !strings.Contains(line, " on "+call+".tf line ") && !strings.Contains(line, `: module "`+call) {
			words = append(words, strings.Fields(line)...)
		}
	}
	text := strings.Join(words, " ")
	// Each layer puts its own words before the cause: OpenTofu, then its downloader, then git.
	for _, layer := range [][2]string{
		{`module "` + call + `"`, " from "}, {"error downloading '", "': "},
		{" exited with ", ": "}, {"Cloning into '", "'... "},
	} {
		if _, rest, found := strings.Cut(text, layer[0]); found {
			_, cause, _ := strings.Cut(rest, layer[1])
			text = cmp.Or(cause, text)
		}
	}
	// The address.
	if _, cause, found := strings.Cut(text, ": "); found && strings.HasPrefix(strings.TrimPrefix(text, "{"), `"`) {
		text = cause
	}
	return cmp.Or(strings.TrimRight(text, ". "), "OpenTofu did not download it, and gave no reason")
}
