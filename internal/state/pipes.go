package state

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// The reader inherits no open file, so /dev/stdin and <(...) are out of its reach. A named pipe is not,
// and secret managers make them. These functions find one that the reader would come to open.

// homeFiles is what OpenTofu and its backends open in the home directory without being told to.
var homeFiles = []string{
	".tofurc", ".terraformrc", ".config/opentofu/tofurc", ".terraform.d/credentials.tfrc.json", ".config/opentofu/credentials.tfrc.json",
	".aws/credentials", ".aws/config", ".config/gcloud/application_default_credentials.json", ".kube/config", ".pgpass", ".vault-token",
}

// pipeInSettings looks at those files, at the variables, and at the saved backend's arguments.
func (p Pull) pipeInSettings(env []string) (string, bool) {
	var texts []string
	if home, err := os.UserHomeDir(); err == nil {
		for _, name := range homeFiles {
			texts = append(texts, filepath.Join(home, name))
		}
	}
	for _, pair := range env {
		_, value, _ := strings.Cut(pair, "=")
		texts = append(texts, value)
	}
	for _, value := range p.Backend.Config {
		texts = append(texts, string(value))
	}
	return p.pipeNamedIn(texts)
}

// pipeInDirectory looks at what OpenTofu loads by itself from the directory, and at the paths that those files and -var flags name.
func (p Pull) pipeInDirectory(varFiles []string) (string, bool) {
	var texts []string
	entries, _ := os.ReadDir(p.Call.Dir) // The reader will fail too.
	for _, entry := range entries {
		texts = append(texts, entry.Name())
		if slices.Contains([]string{".tf", ".tofu", ".tfvars"}, filepath.Ext(strings.TrimSuffix(entry.Name(), ".json"))) {
			varFiles = append(varFiles, p.Call.Path(entry.Name()))
		}
	}
	for _, flag := range p.Call.Flags {
		if _, value, _ := strings.Cut(flag.Value, "="); flag.Name == "var" {
			texts = append(texts, value)
		}
	}
	pipe, found := p.pipeNamedIn(texts)
	for i := 0; i < len(varFiles) && !found; i++ {
		source, _ := safefile.Read(varFiles[i], syntax.MaxSize)
		pipe, found = p.pipeNamedIn([]string{string(source)})
	}
	return pipe, found
}

// pipeNamedIn tries each text, and each piece of it between quotes, as a path.
func (p Pull) pipeNamedIn(texts []string) (string, bool) {
	const longestPath = 1024
	for _, text := range texts {
		for path := range strings.SplitSeq(text, `"`) {
			if strings.HasPrefix(path, "${") { // As in ${path.module}/key.
				_, path, _ = strings.Cut(path, "}/")
			}
			if path == "" || len(path) > longestPath || strings.Contains(path, "\n") || cmdline.IsDescriptor(path) {
				continue
			}
			if info, err := os.Stat(p.Call.Path(path)); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
				return path, true
			}
		}
	}
	return "", false
}
