// Package standin puts tofuw in the place of another program, for the length of a rehearsal.
//
// A stand-in is tofuw itself, started under the name of the program that its caller wants. It finds its orders beside
// its link, does the work in the caller's own directory and environment, and leaves notes in the private folder.
package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/privatedir"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/release"
)

const (
	// dirName is how a tofuw knows that it is a stand-in. A script may clear the variables, but it keeps PATH.
	dirName    = "tofuw-stand-ins"
	ordersFile = "orders.json"
)

// The names under which scripts call the programs.
const (
	Terraform  = "terraform"
	Tofu       = "tofu"
	Terragrunt = "terragrunt"
	Git        = "git"
)

// Role says whom a stand-in answers.
type Role string

// The roles.
const (
	// ForClones answers an init that runs git.
	ForClones Role = "clones"
	// ForUnit answers the Terragrunt that tofuw runs for a unit.
	ForUnit Role = "unit"
	// ForScript answers a command of -run.
	ForScript Role = "script"
)

// Set is stand-ins that have the same orders.
type Set struct {
	Folder *privatedir.Folder
	Role   Role
	// Notes is where they leave what they were asked.
	Notes Notes
}

// storedOrders is the file that lies beside the links.
type storedOrders struct {
	Folder string
	Role   Role
	Notes  Notes
	Orders json.RawMessage
}

// Dir is a directory in which the names of other programs lead to tofuw.
type Dir string

// Make makes a stand-in for each of the names. Each can read the orders with OrdersOf.
func Make[Orders any](set Set, orders Orders, names ...string) (Dir, error) {
	text, err := json.Marshal(orders)
	if err != nil {
		return "", err
	}
	parent, err := set.Folder.MakeDir()
	if err != nil {
		return "", err
	}
	dir := Dir(filepath.Join(parent, dirName))
	if err := os.Mkdir(string(dir), 0o700); err != nil {
		return "", err
	}
	for _, name := range names {
		if err := linkSelf(set.Folder, dir.Program(name)); err != nil {
			return "", err
		}
	}
	stored := storedOrders{Folder: set.Folder.Path, Role: set.Role, Notes: set.Notes, Orders: text}
	return dir, sandbox.Store(filepath.Join(string(dir), ordersFile), stored)
}

func linkSelf(folder *privatedir.Folder, name string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if runtime.GOOS != "windows" {
		return os.Symlink(self, name)
	}
	// A symbolic link takes a privilege there, and a hard link to the running program could not be removed.
	copied := folder.Shared("self")
	err = privatedir.Once(context.Background(), copied, func(path string) error { return sandbox.CopyTree(self, path) })
	if err != nil {
		return err
	}
	return os.Link(copied, name)
}

// Program is the path of one stand-in.
func (d Dir) Program(name string) string {
	return filepath.Join(string(d), release.Host().Executable(name))
}

// First returns the variables with the stand-ins first on PATH.
func (d Dir) First(env environ.Variables) environ.Variables {
	return env.Set("PATH", string(d)+string(filepath.ListSeparator)+env.Get("PATH"))
}

// Enclose returns the variables for a command that must reach Terraform and OpenTofu through the stand-ins alone.
func (d Dir) Enclose(env environ.Variables) environ.Variables {
	// An engine of Terragrunt's would run in place of the stand-in. Only recent releases have the switch.
	return block(d.First(env)).Without("TG_EXPERIMENTAL_ENGINE=").Set("TG_NO_ENGINE", "true")
}

// Without returns the variables with no stand-in on PATH. A version manager's shim might otherwise lead back to one.
func Without(env environ.Variables) environ.Variables {
	dirs := slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), isStandIns)
	return env.Set("PATH", strings.Join(dirs, string(filepath.ListSeparator)))
}

func isStandIns(dir string) bool { return filepath.Base(dir) == dirName }

// Process is a tofuw that has been started as a stand-in.
type Process struct {
	Set Set
	// Name is what it was called as.
	Name string
	// Env is the caller's variables, as they would be without the stand-ins.
	Env environ.Variables

	orders json.RawMessage
	fault  error
}

// Find reports whether a process that was started under a name is a stand-in. Any tofuw below a command of -run is one.
func Find(program string, env environ.Variables) (Process, bool) {
	separator := string(filepath.ListSeparator)
	for dir := range strings.SplitSeq(filepath.Dir(program)+separator+env.Get("PATH"), separator) {
		if !isStandIns(dir) {
			continue
		}
		p := read(dir)
		p.Name, p.Env = cmdline.ProgramName(program), unblock(Without(env))
		if p.fault != nil || (p.Set.Role == ForClones) == (p.Name == Git) {
			return p, true
		}
	}
	return Process{}, false
}

func read(dir string) Process {
	stored, found, err := sandbox.Load[storedOrders](filepath.Join(dir, ordersFile))
	if err == nil && !found {
		err = fmt.Errorf("%s belongs to a rehearsal that has ended\nTake it off PATH", dir)
	}
	set := Set{Folder: privatedir.Join(stored.Folder), Role: stored.Role, Notes: stored.Notes}
	return Process{Set: set, orders: stored.Orders, fault: err}
}

// OrdersOf reads what Make was given.
func OrdersOf[Orders any](p Process) (orders Orders, err error) {
	if p.fault != nil {
		return orders, p.fault
	}
	err = json.Unmarshal(p.orders, &orders)
	return orders, err
}

// StandsForAll reports whether even the words of tofuw's own commands are meant for another program.
func (p Process) StandsForAll() bool {
	return p.Name == Git || p.Name == Terragrunt || p.Name == sandbox.Tripwire
}

// LookPath finds a program on the PATH of some variables. It is empty if there is none.
func LookPath(name string, env environ.Variables) string {
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		path, err := osexec.LookPath(filepath.Join(dir, name))
		if err == nil && filepath.IsAbs(path) && name == filepath.Base(name) {
			return path
		}
	}
	return ""
}
