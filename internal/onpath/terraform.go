package onpath

import (
	"debug/buildinfo"
	"errors"
	"iter"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"

	"tofuw/internal/environ"
)

// TerraformOnly is the variable that makes tofuw, started as terraform, pass every call on to Terraform whatever the pins say.
// Whoever runs what Terraform returns should set it: a version manager's shim may fall back to PATH,
// and find tofuw's link there.
const TerraformOnly = "TOFUW_TERRAFORM_ONLY"

// ErrNoTerraform means that every terraform on PATH, if there is one, leads to tofuw.
var ErrNoTerraform = errors.New("PATH has no Terraform")

// Terraform returns the absolute path of the first terraform on PATH that is not some tofuw. It starts no process.
// That may be a version manager's shim or a team's script, since it is what the name would run if tofuw were not there.
func Terraform(variables environ.Variables) (string, error) {
	if path, found := firstOther("terraform", variables); found {
		return path, nil
	}
	return "", ErrNoTerraform
}

// HasTerraformLink reports whether the name terraform leads to tofuw anywhere on PATH.
func HasTerraformLink(variables environ.Variables) bool {
	return slices.ContainsFunc(slices.Collect(named("terraform", variables)), program.isTofuw)
}

// HasOtherTofu reports whether PATH has a tofu that is not tofuw, be it OpenTofu, a shim or a script.
func HasOtherTofu(variables environ.Variables) bool {
	_, found := firstOther("tofu", variables)
	return found
}

// firstOther returns the first program of that name on PATH that is not some tofuw.
func firstOther(name string, variables environ.Variables) (path string, found bool) {
	for p := range named(name, variables) {
		if !p.isTofuw() {
			return p.path, true
		}
	}
	return "", false
}

// program is an executable file, and the Go package that it was built from, if any.
type program struct{ path, source string }

func programAt(path string) program {
	if info, err := buildinfo.ReadFile(path); err == nil {
		return program{path, info.Path}
	}
	return program{path: path}
}

// isTofuw holds for this program under any name, for a copy of it, and for any other build.
func (p program) isTofuw() bool { return p.source == "tofuw/cmd/tofuw" || IsSelf(p.path) }

// isTerraformItself tells Terraform from a shim or a script.
// Some packagers' builds have no readable origin, but are as large as any.
func (p program) isTerraformItself() bool {
	if p.source != "" {
		return p.source == "github.com/hashicorp/terraform"
	}
	const leastSize = 32 << 20
	target, _ := filepath.EvalSymlinks(p.path)
	info, err := os.Stat(target)
	return err == nil && info.Size() > leastSize && filepath.Base(target) == filepath.Base(p.path) && !isManaged(p.path)
}

// named yields each program of that name on PATH, in the order in which a shell would try them.
func named(name string, variables environ.Variables) iter.Seq[program] {
	return func(yield func(program) bool) {
		for _, dir := range filepath.SplitList(variables.Get("PATH")) {
			path, err := filepath.Abs(filepath.Join(dir, name))
			if err == nil {
				path, err = osexec.LookPath(path) // Given a whole path, it only checks the file, and adds Windows's extensions.
			}
			if err == nil && !yield(programAt(path)) {
				return
			}
		}
	}
}
