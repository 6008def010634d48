//go:build unix

package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"tofuw/internal/cmdline"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/safefile"
)

// TestNamedPipesAreNeverOpened would hang if one were, since nothing writes to them.
func TestNamedPipesAreNeverOpened(t *testing.T) {
	p := newProject(t, ".terraform/modules/keep", "", "main.tf", call("pipe", "./module")+call("remote", "a/b/c")+
		"output \"o\" { value = templatefile(\"t.tpl\", {}) }\nterraform {\n  backend \"s3\" {}\n}\n")
	for _, name := range []string{
		"pipe.tf", "t.tpl", "module", "tests",
		"x.tftest.hcl", "backend.hcl", ".terraform/modules/modules.json", ".terraform/terraform.tfstate",
	} {
		testtools.Must(t, syscall.Mkfifo(filepath.Join(p.dir, name), 0o644))
	}
	view := p.load(func(request *Request) { request.BackendConfig = []cmdline.Flag{{Value: "backend.hcl"}} })[0]
	for _, file := range []*File{view.Root().Files[1], view.Root().Templates[0].File, view.Tests[0]} {
		same(t, file.Path, file.Fault.Text, safefile.ErrNotRegular.Error())
	}
	_, saved := view.Backend.Effective("region")
	same(t, "partial, and saved", [2]bool{view.Backend.Partial, saved}, [2]bool{true, false})
}

func TestInheritedDescriptorsKeepTheirInput(t *testing.T) {
	const input = "region = \"x\"\n"
	p := newProject(t, "main.tf", "terraform {\n  backend \"s3\" {}\n}\n", "input", input)
	regular, err := os.Open(filepath.Join(p.dir, "input"))
	testtools.Must(t, err)
	pipe, writer, err := os.Pipe()
	testtools.Must(t, err)
	_, err = writer.WriteString(input)
	testtools.Must(t, errors.Join(err, writer.Close()))

	for i, file := range []*os.File{regular, pipe} {
		path := fmt.Sprint("/dev/fd/", file.Fd())
		testtools.Must(t, os.Symlink(path, filepath.Join(p.dir, fmt.Sprint(i, ".tf"))))
		p.load(func(request *Request) { request.BackendConfig = []cmdline.Flag{{Value: path}} })
		left, err := io.ReadAll(file)
		testtools.Must(t, err)
		same(t, "left in "+file.Name(), string(left), input)
		defer file.Close()
	}
}
