//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// shim times tofuw under the name terraform, in roots that have moved and roots that have not.
func (b *bench) shim() {
	link, behind := b.path("shim", "first", "terraform"), b.path("shim", "second", "terraform")
	check(errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.MkdirAll(filepath.Dir(behind), 0o755)))
	check(errors.Join(os.Symlink(b.tofuw, link), os.Symlink(b.noop, behind)))
	fmt.Print("\nplan under the name terraform: time added to a program that does nothing\n\n" +
		"| Root | As terraform | As tofu |\n|---|---|---|\n")
	for _, s := range b.subjects() {
		b.wrapper(s.dir, "init").run()
		asTofu := b.wrapper(s.dir, "plan")
		asTerraform := process{
			dir: s.dir, args: []string{link, "plan"},
			env: append(slices.Clone(asTofu.env[1:]), "PATH="+filepath.Dir(link)+":"+filepath.Dir(behind)),
		}
		ms := race(b.runs, process{dir: s.dir, args: []string{b.noop, "plan"}}.job(), asTerraform.job(), asTofu.job())
		fmt.Printf("| %s | %.2f ms | %.2f ms |\n", s.name, ms[1]-ms[0], ms[2]-ms[0])
	}
}
