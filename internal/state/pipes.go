package state

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tofuw/internal/cliconfig"
	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// A pull must not use up an input that the user's command needs. It inherits no open file, so /dev/stdin and <(...) are safe.
// But it could open a named pipe, which secret managers make. Such a pipe is hidden from it where that is possible,
// and the pull then fails only if it needed the contents. Otherwise the pull is not started.

func pipeError(pipe string) error {
	return fmt.Errorf("reading it could use up the pipe %s, which your command needs", pipe)
}

// withoutPipes leaves out the variables that name a pipe, and hides the pipes that the pull would find in the home directory.
func (p Pull) withoutPipes(all environ.Variables) environ.Variables {
	env := all
	for _, pair := range all {
		name, value, _ := strings.Cut(pair, "=")
		if p.Call.NamesPipe(value) {
			env = env.Without(name + "=")
		}
	}
	for _, usual := range []struct{ file, variable string }{
		{".aws/credentials", "AWS_SHARED_CREDENTIALS_FILE"},
		{".aws/config", "AWS_CONFIG_FILE"},
		{".config/gcloud/application_default_credentials.json", "GOOGLE_APPLICATION_CREDENTIALS"},
		{".pgpass", "PGPASSFILE"},
	} {
		if env.Get(usual.variable) == "" && cmdline.IsNamedPipe(filepath.Join(env.Get("HOME"), usual.file)) {
			env = env.Set(usual.variable, os.DevNull)
		}
	}
	return cliconfig.WithoutPipes(env)
}

// pipeLoadedFromDirectory finds one among the files that OpenTofu loads by itself.
func (p Pull) pipeLoadedFromDirectory() (string, bool) {
	names := slices.Concat(p.Call.AutomaticVariableFiles(), []string{".terraform.lock.hcl"})
	entries, _ := os.ReadDir(p.Call.Dir) // The pull will fail too.
	for _, entry := range entries {
		if extension := filepath.Ext(strings.TrimSuffix(entry.Name(), ".json")); extension == ".tf" || extension == ".tofu" {
			names = append(names, entry.Name())
		}
	}
	if i := slices.IndexFunc(names, p.Call.ReadsOnce); i >= 0 {
		return names[i], true
	}
	return "", false
}

// pipeNamedAt tries as a path each string of the backend's settings. If what the pull evaluates
// can open a file, it does the same with that, and with the values of the variables.
func (p Pull) pipeNamedAt(at place) (string, bool) {
	var texts []string
	for setting := range maps.Values(p.Backend.Config) {
		texts = append(texts, string(setting))
	}
	evaluated := at.evaluated + at.env.Get("TF_ENCRYPTION")
	if regexp.MustCompile(`file\w*\s*\(|\bcommand\b`).MatchString(evaluated) {
		texts = append(append(texts, evaluated), at.env...)
		for _, flag := range at.flags {
			if path, isFile := strings.CutPrefix(flag, varFileFlag); isFile {
				source, _ := safefile.Read(path, syntax.MaxSize)
				flag = string(source)
			}
			texts = append(texts, flag)
		}
	}
	cwd, _ := filepath.Abs(".")
	spelledOut := strings.NewReplacer(`\"`, `"`,
		"${path.module}", ".", "${path.root}", ".", "${path.cwd}", cwd, `"~/`, `"`+at.env.Get("HOME")+"/")
	for _, text := range texts {
		for path := range strings.SplitSeq(spelledOut.Replace(text), `"`) {
			if !strings.Contains(path, "\n") && cmdline.IsNamedPipe(cmdline.Within(at.dir, path)) {
				return path, true
			}
		}
	}
	return "", false
}
