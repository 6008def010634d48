package manyroots

import (
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tofuw/internal/finding"
	"tofuw/internal/safefile"
	"tofuw/lockfile"
)

// callKind is a way in which a team's files come to run Terraform.
type callKind uint8

const (
	// ownCopy is a step that installs Terraform or runs it by its path, so tofuw's terraform link cannot replace it.
	ownCopy callKind = iota
	terragruntSetting
	byName
)

// call is a line that would go on running Terraform.
type call struct {
	kind callKind
	file string
	line int
}

type callers []call

// callPatterns has a pattern for each kind of call, and one for the lines that only speak of Terraform.
type callPatterns struct {
	kinds [byName + 1]*regexp.Regexp
	prose *regexp.Regexp
}

func newCallPatterns() callPatterns {
	const (
		command = `terraform(?:\.exe)?["']?,?\s+["']?(?:-chdir|--?version|\\$|[$%]|\{\{|` +
			`(?:apply|console|destroy|fmt|force-unlock|get|graph|import|init|login|` +
			`output|plan|providers|refresh|show|state|taint|test|untaint|validate|version|workspace)\b)`
		isSetTo = `\s*[:?]?=\s*["']?`
	)
	return callPatterns{
		kinds: [...]*regexp.Regexp{
			ownCopy: regexp.MustCompile(
				`hashicorp/(?:setup-terraform|terraform[:@])|TerraformInstaller@|(?:/bin/|^\./)` + command +
					`|terraform_binary\s*=\s*"[^"]*/terraform[^"/]*"`),
			terragruntSetting: regexp.MustCompile(
				`terraform_binary\s*=.*terraform|(?:TG_TF_PATH|TERRAGRUNT_TFPATH|tf-?path)["']?[\s:=]+["']?terraform\b`),
			byName: regexp.MustCompile(`(?:^-?|[\s;&|({\x60"'@+=\[])` + command +
				`|(?i:\b(?:tf|terraform)(?:_?(?:bin|binary|cmd|command|exe|exec|cli))?)(?:` + isSetTo +
				`|:-)terraform["'}]*\s*$`),
		},
		prose: regexp.MustCompile(
			`^(?:#|//|(?i:rem) |(?:- )?(?:name|desc|description|displayName|title):|@?(?:echo|printf) [^|;&(\x60]*$)`),
	}
}

// findCallers reads the scripts, Makefiles and workflows of the repositories that the directories are in.
func findCallers(dirs []string) (found callers) {
	const largestScript = 1 << 20
	patterns := newCallPatterns()
	w := walker{seen: map[string]bool{}, visit: func(dir string, entries []fs.DirEntry) {
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); mayRunPrograms(entry) {
				text, _ := safefile.Read(path, largestScript)
				found = append(found, patterns.callsIn(path, string(text))...)
			}
		}
	}}
	for _, top := range outermost(dirs) {
		if repository := repositoryOf(top); repository != "" {
			top = repository
		} else if here := safefile.Physical("."); safefile.IsWithin(here, top) && !holdsEverything(here) {
			w.walk(top, math.MaxInt)
			w.walk(here, mostOutsideRepository)
		}
		w.walk(top, math.MaxInt)
	}
	var files []string
	for _, c := range found {
		files = append(files, c.file)
	}
	ignored, _ := ignoredAmong(slices.Compact(files)) // Without git, the list is only longer.
	found = slices.DeleteFunc(found, func(c call) bool { return ignored[c.file] })
	spell := spelledAs(dirs[0])
	for i := range found {
		found[i].file = spell(found[i].file)
	}
	return found
}

func mayRunPrograms(entry fs.DirEntry) bool {
	name := strings.ToLower(entry.Name())
	extensions := []string{"", ".sh", ".bash", ".zsh", ".ksh", ".fish", ".ps1", ".bat", ".cmd", ".py", ".rb", ".pl",
		".mk", ".make", ".just", ".groovy", ".jenkinsfile", ".yml", ".yaml", ".toml", ".hcl"}
	switch stem, _, _ := strings.Cut(name, "."); {
	case !entry.Type().IsRegular(), stem == "readme", stem == "changelog", name == lockfile.Name:
		return false
	case stem == "makefile", stem == "jenkinsfile", stem == "dockerfile", name == "package.json", name == ".envrc":
		return true
	}
	return slices.Contains(extensions, filepath.Ext(name))
}

func (p callPatterns) callsIn(path, text string) (found []call) {
	const word = "erraform" // With either initial.
	if !strings.Contains(text, word) || strings.Contains(text, "\x00") {
		return nil
	}
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, " #")
		line = strings.TrimSpace(line)
		if !strings.Contains(line, word) || p.prose.MatchString(line) {
			continue
		}
		kind := slices.IndexFunc(p.kinds[:], func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) })
		if kind >= 0 {
			found = append(found, call{callKind(kind), path, i + 1})
		}
	}
	return found
}

// write leaves out what the terraform link serves, if that is installed.
func (found callers) write(w reporter, hasLink bool) {
	found = slices.DeleteFunc(slices.Clone(found), func(c call) bool { return hasLink && c.kind != ownCopy })
	if len(found) == 0 {
		return
	}
	fmt.Fprintln(w, "\nThese would go on running Terraform:")
	slices.SortStableFunc(found, func(a, b call) int { return int(b.kind) - int(a.kind) })
	for _, same := range groupBy(found, func(c call) callKind { return c.kind }) {
		var places []string
		for _, inFile := range groupBy(same, func(c call) string { return c.file }) {
			places = append(places, nameOf(inFile[0].file)+":"+strconv.Itoa(inFile[0].line))
		}
		what := [...]string{
			byName:            finding.Plural(len(same), "call") + " of terraform",
			terragruntSetting: "terraform_binary or TG_TF_PATH",
			ownCopy:           "Terraform is installed or run by its path, which you must change,",
		}[same[0].kind]
		fmt.Fprintf(w, "  %s in %s: %s\n", what, finding.Plural(len(places), "file"), w.names(places))
	}
	if found[0].kind != ownCopy {
		fmt.Fprintln(w,
			"After tofuw shim -terraform, the terraform on PATH runs OpenTofu in each pinned root, "+
				"so calls by name need no edit.")
	}
}
