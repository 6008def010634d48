// Package environ holds environment variables as a value, so that one process can work in several environments.
package environ

import (
	"runtime"
	"slices"
	"strings"
)

// Variables is pairs of the form NAME=value. A later pair wins, as it does when a program is started.
type Variables []string

// Get returns a variable's value, which is empty if it is not set.
func (v Variables) Get(name string) string {
	for _, pair := range slices.Backward(v) {
		if len(pair) > len(name) && pair[len(name)] == '=' && startsWith(pair, name) {
			return pair[len(name)+1:]
		}
	}
	return ""
}

// With returns a copy that has the pairs as well.
func (v Variables) With(pairs ...string) Variables { return slices.Concat(v, pairs) }

// Set returns a copy in which a variable has this value and no other. A program that is started with two may take the first.
func (v Variables) Set(name, value string) Variables {
	return v.Without(name + "=").With(name + "=" + value)
}

// Without returns a copy that lacks the pairs which start with any of the prefixes. "NAME=" drops one variable.
func (v Variables) Without(prefixes ...string) Variables {
	return slices.DeleteFunc(slices.Clone(v), func(pair string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return startsWith(pair, prefix) })
	})
}

// OutsideGitHook returns a copy without the variables that git sets for a hook.
// They would turn any git command, such as a module's clone, on the user's own repository.
func (v Variables) OutsideGitHook() Variables {
	return v.Without("GIT_DIR=", "GIT_WORK_TREE=", "GIT_INDEX_FILE=",
		"GIT_COMMON_DIR=", "GIT_OBJECT_DIRECTORY=", "GIT_ALTERNATE_OBJECT_DIRECTORIES=")
}

// startsWith ignores case on Windows, where PATH is usually spelled Path.
func startsWith(pair, prefix string) bool {
	if runtime.GOOS == "windows" {
		return len(pair) >= len(prefix) && strings.EqualFold(pair[:len(prefix)], prefix)
	}
	return strings.HasPrefix(pair, prefix)
}
