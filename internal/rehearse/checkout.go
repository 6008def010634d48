package rehearse

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tofuw/internal/config"
	"tofuw/internal/environ"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
)

// checkout is a private copy of a repository for Terragrunt to work in. Its hooks and run_cmd calls are disabled
// by sandbox.Disarm. The only link that leads out of it is the one to .git.
type checkout struct {
	files sandbox.Copy
	// repository is the real directory.
	repository string
}

// units is what the Terragrunt units of one run share.
type units struct {
	run *Run
	// dirs has the units that are being rehearsed, and modules the directories of their local modules. Both are absolute.
	dirs, modules []string
	// checkouts maps the copied parts of a repository to the function that returns their *checkout.
	// stacks maps a stack's directory to the function that generates its units.
	checkouts, stacks sync.Map
}

func (r *Run) unitsAmong(jobs []job) *units {
	u := &units{run: r}
	for _, j := range jobs {
		if j.root.IsUnit && j.fault == nil {
			u.dirs = append(u.dirs, safefile.Physical(j.root.Dir))
			if !j.root.Config()[0].Lacks(config.UnitModule) {
				u.modules = append(u.modules, localModules(j.root.Config()[0])...)
			}
		}
	}
	// Downloaded modules are not copied: they lie in Terragrunt's cache or in tofuw's.
	u.modules = slices.DeleteFunc(u.modules, func(dir string) bool {
		_, isCopy := (&terragrunt.Reader{Getenv: environ.Variables{}.Get}).CopyAt(dir)
		return isCopy || r.tree.Catalog.Cache.Dir != "" && safefile.IsWithin(r.tree.Catalog.Cache.Dir, dir)
	})
	return u
}

// existing is dir or else the nearest directory above it that exists, since a stack's unit may not have been generated.
func existing(dir string) string {
	for !safefile.IsDir(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// checkoutOf returns the copy that holds a unit. Units of one repository share it.
func (u *units) checkoutOf(ctx context.Context, unit terragrunt.Unit, env environ.Variables) (*checkout, error) {
	wanted := extentOf(unit, env)
	for _, path := range unit.Included {
		// The tripwire would catch this too, but a unit that is written in JSON has none.
		if !safefile.IsWithin(wanted.repository, path) && !sandbox.IsInert(path) {
			return nil, fmt.Errorf("%s lies outside the repository and may run a command or write a file; %s", path, useRun)
		}
	}
	once, _ := u.checkouts.LoadOrStore(strings.Join(wanted.parts, "\x00"), sync.OnceValues(func() (*checkout, error) {
		return u.copyCheckout(ctx, wanted)
	}))
	return once.(func() (*checkout, error))()
}

func (u *units) copyCheckout(ctx context.Context, wanted extent) (c *checkout, err error) {
	c = &checkout{repository: wanted.repository}
	c.files = sandbox.Copy{Sealed: true, Omits: u.omits, Rewrite: func(path string) []byte { return c.disarm(path, path) }}
	c.files.Top, err = u.run.folder.MakeDir()
	if err != nil {
		return nil, err
	}
	if err := c.files.Build(ctx, c.repository, slices.Concat(wanted.parts, u.modules)...); err != nil {
		return nil, err
	}
	// Terragrunt asks git for the repository's top, also where only parts have been copied.
	if history := filepath.Join(c.repository, ".git"); safefile.Exists(history) && !safefile.Exists(c.files.At(history)) {
		err = sandbox.Link(history, c.files.At(history))
	}
	return c, err
}

// omits leaves out node_modules and .venv, unless they lie in a unit or a module.
func (u *units) omits(path string) bool {
	if name := filepath.Base(path); name != "node_modules" && name != ".venv" {
		return path == u.run.folder.Path
	}
	return !slices.ContainsFunc(slices.Concat(u.dirs, u.modules), func(dir string) bool { return safefile.IsWithin(dir, path) })
}

// disarm reads the file at path. Messages will name the original.
func (c *checkout) disarm(path, original string) []byte {
	name, _ := filepath.Rel(c.repository, original)
	return sandbox.Disarm(path, filepath.ToSlash(name))
}

// generate has Terragrunt write a stack's units in the checkout, as a plan of the stack would.
// Units that it has downloaded are disarmed afterwards.
func (u *unit) generate(ctx context.Context) error {
	stack := safefile.Physical(u.config.Stack)
	once, _ := u.units.stacks.LoadOrStore(stack, sync.OnceValue(func() error {
		scratch, err := u.run.folder.MakeDir()
		if err != nil {
			return err
		}
		if _, err := u.runTerragrunt(ctx, oldSide, scratch, stack, "stack", "generate"); err != nil {
			return err
		}
		return filepath.WalkDir(u.checkout.files.At(stack), func(path string, entry fs.DirEntry, err error) error {
			if entry != nil && entry.IsDir() && strings.HasPrefix(entry.Name(), terragrunt.CacheDir) {
				return fs.SkipDir
			}
			text := u.checkout.disarm(path, path[len(u.checkout.files.Top):])
			if err == nil && entry.Type().IsRegular() && text != nil {
				return errors.Join(os.Remove(path), os.WriteFile(path, text, 0o600))
			}
			return err
		})
	}))
	return once.(func() error)()
}
