package project

import (
	"errors"
	"os"

	"tofuw/internal/environ"
	"tofuw/internal/memo"
	"tofuw/internal/pins"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
	"tofuw/lockfile"
)

// HasMoved reports whether the root in dir has a pin file, and so runs OpenTofu under the name terraform too.
// It heeds none of tofuw's settings. A pin that cannot be read still counts, since Terraform must not get the root by a slip.
//
// A variable is no such pin, nor is a file in the home directory: either would move every root that one machine runs.
func HasMoved(dir string, variables environ.Variables) (bool, error) {
	dir, variables = safefile.WithoutLinks(dir), withoutPins(variables)
	found, _ := (&pins.Finder{Getenv: variables.Get}).Find(dir)
	if found.Home != "" {
		return found.Home == dir || !isPersonal(found.Home, variables), nil
	}
	if found.Unit != "" || len(found.Unfollowed) == 0 {
		return false, nil
	}
	if _, isCopy := (&terragrunt.Reader{Getenv: variables.Get}).CopyAt(dir); isCopy && lockfile.Read(memo.Open(""), dir).NamesOpenTofu {
		return false, errors.New("this is Terragrunt's working copy of a unit that tofuw cannot find, and its lock file names OpenTofu's registry\n" +
			"Start Terragrunt from inside the repository, or set TG_WORKING_DIR to an absolute path, so that the unit's pin can decide")
	}
	return false, nil
}

// isPersonal reports whether dir is the user's home, and not also a checkout as it is in some containers.
func isPersonal(dir string, variables environ.Variables) bool {
	here, err := os.Stat(dir)
	for _, name := range []string{"HOME", "USERPROFILE"} {
		if home, homeErr := os.Stat(variables.Get(name)); err == nil && homeErr == nil && os.SameFile(here, home) {
			return !safefile.IsRepositoryTop(dir)
		}
	}
	return false
}
