package sandbox

import (
	"context"
	"os"
	"slices"
	"strings"

	"tofuw/exec"
	"tofuw/internal/environ"
	"tofuw/internal/privatedir"
)

// Git does what git would with the arguments, but clones each repository only once for the whole run.
// The programs keep no modules between directories, and many roots call the same few repositories.
func Git(f *privatedir.Folder, git exec.Command) (exec.Result, error) {
	last := len(git.Args) - 1
	// Every program ends the command with the address and the directory.
	if last < 2 || git.Args[0] != "clone" || !strings.Contains(git.Args[last-1], "://") {
		return exec.Replace(git)
	}
	settings := slices.DeleteFunc(slices.Clone(git.Env), func(pair string) bool { return !strings.HasPrefix(pair, "GIT_CONFIG") })
	clone := f.Shared(slices.Concat(git.Args[:last], settings, []string{environ.Variables(git.Env).Get("HOME")})...)
	var result exec.Result
	err := privatedir.Once(context.Background(), clone, func(path string) (err error) {
		result, err = exec.Supervise(exec.Command{Path: git.Path, Args: append(git.Args[:last:last], path), Env: git.Env})
		if result.Code != 0 {
			return os.ErrNotExist
		}
		return err
	})
	if result.Code != 0 {
		return result, nil // Git has said why.
	}
	if err == nil {
		err = CopyTree(clone, git.Args[last])
	}
	return result, err
}
