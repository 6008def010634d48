// Package onpath finds a real OpenTofu on PATH: never tofuw itself, another manager's shim, a script, or Terraform.
package onpath

import (
	"context"
	"debug/buildinfo"
	"errors"
	"io"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	goversion "github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/fs"
	"github.com/hashicorp/hc-install/product"

	"tofuw/exec"
	"tofuw/internal/cliconfig"
	"tofuw/internal/environ"
	"tofuw/internal/memo"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// ProbeVariable is set while a candidate is asked for its version. A tofuw that sees it must exit
// at once, so that a script which leads back to tofuw cannot start a loop.
const ProbeVariable = "TOFUW_PROBING"

// managers is the programs whose shims pick a version by directory, and may download one.
var managers = []string{"tofuw", "tenv", "asdf", "mise", "aqua", "aqua-proxy"}

var errNotOpenTofu = errors.New("not a real OpenTofu")

// Binary is an OpenTofu that someone else installed.
type Binary struct {
	Path    string
	Version release.Version
}

// Find returns the first real OpenTofu on PATH, or the zero Binary. table is opened only if there is a candidate.
func Find(table func() *memo.Table) Binary {
	var found Binary
	finder := fs.Version{
		Product: product.Product{
			BinaryName: func() string { return release.Host().Executable("tofu") },
			GetVersion: func(ctx context.Context, path string) (*goversion.Version, error) {
				// setup-opentofu puts a wrapper in OpenTofu's place, and the real program beside it.
				unwrapped := filepath.Join(filepath.Dir(path), release.Host().Executable("tofu-bin"))
				if safefile.IsFile(unwrapped) {
					path = unwrapped
				}
				v, err := identify(ctx, path, table)
				if err == nil {
					found = Binary{path, v}
				}
				return nil, err
			},
		},
		Timeout: 20 * time.Second,
	}
	// hc-install wants a constraint only in Validate. Leaving it out spares compiling go-version's expressions on every run.
	_, _ = finder.Find(context.Background())
	return found
}

// IsSelf reports whether path is the running program.
func IsSelf(path string) bool {
	self, err := os.Executable()
	return err == nil && safefile.SameFile(self, path)
}

func identify(ctx context.Context, path string, table func() *memo.Table) (release.Version, error) {
	// A relative entry of PATH would let a project supply the program.
	if !filepath.IsAbs(path) || IsSelf(path) || isManaged(path) {
		return release.Version{}, errNotOpenTofu
	}
	answer, err := table().Answer(memo.Key{Path: path, Question: "version"}, func(contents io.Reader, _ int64) (string, error) {
		if isShim(path, contents) {
			return "", nil
		}
		return probe(ctx, path)
	})
	if err != nil {
		return release.Version{}, err
	}
	return release.Parse(answer)
}

func isManaged(path string) bool {
	dir := filepath.Dir(path)
	owner := strings.TrimPrefix(filepath.Base(filepath.Dir(dir)), ".")
	return filepath.Base(dir) == "shims" || owner == "tofuenv" || owner == "tenv"
}

// isShim judges a candidate without running it. A script is never OpenTofu, since it may change what a command does.
func isShim(path string, contents io.Reader) bool {
	if info, err := buildinfo.ReadFile(path); err == nil {
		return !strings.Contains(info.Path+info.Main.Path, "opentofu/opentofu") && info.Path != "command-line-arguments"
	}
	head, _ := io.ReadAll(io.LimitReader(contents, 2))
	target, _ := filepath.EvalSymlinks(path)
	return string(head) == "#!" || slices.Contains(managers, filepath.Base(target))
}

// probe returns the version that a program claims, or "" if it is not OpenTofu.
// Only the text form tells it from Terraform, and TF_CLI_ARGS or a CLI configuration could disturb that.
func probe(ctx context.Context, path string) (string, error) {
	command := osexec.CommandContext(ctx, path, "version")
	exec.Isolate(command)
	command.Dir, command.WaitDelay = filepath.Dir(path), time.Second
	variables := environ.Variables(os.Environ()).Without("TF_", "COMP_")
	command.Env = cliconfig.WithoutPipes(variables.With(ProbeVariable+"=1",
		"CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE="+os.DevNull))
	output, err := command.Output()
	if exit, exited := errors.AsType[*osexec.ExitError](err); err != nil && (!exited || !exit.Exited()) {
		return "", err // It was killed or never started, so ask again next time.
	}
	for line := range strings.Lines(string(output)) {
		if text, found := strings.CutPrefix(line, "OpenTofu v"); found {
			return strings.TrimSpace(text), nil
		}
	}
	return "", nil
}
