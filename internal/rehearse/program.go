package rehearse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	osexec "os/exec"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hc-install/fs"
	"github.com/hashicorp/hc-install/product"

	"tofuw/exec"
	"tofuw/internal/onpath"
	"tofuw/internal/release"
)

// Product is what a program calls itself.
type Product string

// The products.
const (
	OpenTofu  Product = "OpenTofu"
	Terraform Product = "Terraform"
)

// Program is a binary that can plan. The zero Program is one that was not found.
type Program struct {
	Product Product
	Version release.Version
	// Path is absolute.
	Path string
}

func (p Program) String() string {
	if p.Version.IsZero() {
		return string(p.Product)
	}
	return string(p.Product) + " " + p.Version.String()
}

// MarshalText gives JSON the program's name and version.
func (p Program) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// findTerraform returns the path of the terraform on PATH.
func findTerraform(ctx context.Context) (string, error) {
	// Naming product.Terraform would link in the code that builds it from source.
	finder := fs.AnyVersion{Product: &product.Product{BinaryName: func() string { return release.Host().Executable("terraform") }}}
	path, err := finder.Find(ctx)
	if err != nil {
		return "", errors.New("terraform is not on PATH; install it, or name the old program with -from")
	}
	return path, nil
}

// identify asks a program what it is. It asks in dir, where a version manager's shim finds its pin.
func identify(ctx context.Context, path, dir string, env []string) (Program, error) {
	command := osexec.CommandContext(ctx, path, "version")
	exec.Isolate(command)
	command.Dir, command.WaitDelay = dir, time.Second
	command.Env = slices.Concat(quietEnvironment(env), []string{onpath.ProbeVariable + "=1"})
	output, err := command.Output()
	for line := range bytes.Lines(output) {
		name, text, _ := strings.Cut(strings.TrimSpace(string(line)), " v")
		if version, err := release.Parse(text); err == nil && (Product(name) == OpenTofu || Product(name) == Terraform) {
			return Program{Product(name), version, path}, nil
		}
	}
	if _, ran := errors.AsType[*osexec.ExitError](err); err != nil && !ran {
		return Program{}, err
	}
	return Program{}, fmt.Errorf("%s does not say that it is Terraform or OpenTofu; name the real binary with -from", path)
}
