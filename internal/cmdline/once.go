package cmdline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/environ"
)

// isDescriptor reports whether a path names a file that the process has inherited, as <(...) and /dev/stdin do.
func isDescriptor(path string) bool {
	return slices.ContainsFunc([]string{"/dev/stdin", "/dev/fd/", "/proc/self/fd/"}, func(prefix string) bool {
		return strings.HasPrefix(path, prefix)
	})
}

// ReadsOnce reports whether a second reading of path would find it empty, or out of reach: a pipe, a
// device or an inherited file.
// It opens nothing.
func ReadsOnce(path string) bool {
	info, err := os.Stat(path)
	return isDescriptor(path) || err == nil && path != os.DevNull && !info.Mode().IsRegular() && !info.IsDir()
}

// ReadsOnce is the same for an argument of the call.
func (c *Call) ReadsOnce(path string) bool { return ReadsOnce(c.Path(path)) }

// IsNamedPipe is narrower than ReadsOnce, for a value that may not be an input at all.
// Terminals and sockets, as in GPG_TTY and SSH_AUTH_SOCK, do not count.
func IsNamedPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeNamedPipe != 0 && !isDescriptor(path)
}

// NamesPipe reports whether a variable's value is the path of a pipe, or a list with one.
// OpenTofu opens some paths before -chdir, and some after.
func (c *Call) NamesPipe(value string) bool {
	return slices.ContainsFunc(append(filepath.SplitList(value), value), func(path string) bool {
		return isDescriptor(path) || IsNamedPipe(path) || IsNamedPipe(c.Path(path))
	})
}

// SingleUseInput returns an input of the call that can be read only once, if it has one.
// It looks at the values of flags and variables, and at the files that OpenTofu takes variables from by itself.
func (c *Call) SingleUseInput(variables environ.Variables) (string, bool) {
	for _, pair := range variables {
		_, value, _ := strings.Cut(pair, "=")
		if c.NamesPipe(value) {
			return value, true
		}
	}
	var paths []string
	for _, flag := range c.Flags {
		_, value, _ := strings.Cut(flag.Value, "=") // As in -backend-config=credentials=FILE.
		paths = append(paths, flag.Value, value)
	}
	paths = append(paths, c.AutomaticVariableFiles()...)
	if i := slices.IndexFunc(paths, c.ReadsOnce); i >= 0 {
		return paths[i], true
	}
	return "", false
}

// AutomaticVariableFiles names the files that OpenTofu takes variables from by itself, in the order in which it does.
func (c *Call) AutomaticVariableFiles() []string {
	entries, _ := os.ReadDir(c.Dir) // OpenTofu will not get far either.
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return AutomaticAmong(names)
}

// AutomaticAmong is AutomaticVariableFiles for a directory that has been listed already.
func AutomaticAmong(names []string) []string {
	var plain, auto []string
	for _, name := range names {
		if stem := strings.TrimSuffix(name, ".json"); stem == "terraform.tfvars" {
			plain = append(plain, name)
		} else if strings.HasSuffix(stem, ".auto.tfvars") {
			auto = append(auto, name)
		}
	}
	return append(plain, auto...)
}
