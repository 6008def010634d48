// Package process tells which programs have started this one.
package process

import (
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mitchellh/go-ps"

	"tofuw/internal/cmdline"
)

// Process is a running program.
type Process struct {
	ID int
	// Name is that of its file, as cmdline.ProgramName gives it. For a script, it is the interpreter's.
	Name string
	// Path is the file itself. Only Linux tells it.
	Path string
}

// Ancestors yields this process's parent, then the parent of that, and so on.
func Ancestors() iter.Seq[Process] {
	return func(yield func(Process) bool) {
		// Windows reuses the numbers of parents that have ended, so the chain can be a circle.
		const deepest = 100
		id := os.Getppid()
		for range deepest {
			found, err := ps.FindProcess(id)
			if err != nil || found == nil {
				return
			}
			p := Process{ID: id, Name: cmdline.ProgramName(found.Executable())}
			if path, err := os.Readlink(p.file("exe")); err == nil {
				p.Name, p.Path = cmdline.ProgramName(path), path
			}
			if !yield(p) {
				return
			}
			id = found.PPid()
		}
	}
}

// Parent is the process that started this one, or the zero value.
func Parent() Process {
	for parent := range Ancestors() {
		return parent
	}
	return Process{}
}

// Args is the process's command line. Only Linux tells it.
func (p Process) Args() []string {
	text, _ := os.ReadFile(p.file("cmdline")) // Elsewhere there is no such file.
	return strings.Split(string(text), "\x00")
}

func (p Process) file(name string) string { return filepath.Join("/proc", strconv.Itoa(p.ID), name) }
