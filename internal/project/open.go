package project

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/pins"
	"tofuw/internal/planfile"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
	"tofuw/lockfile"
	"tofuw/preflight"
)

// Open returns the root that a forwarded command works in.
func (t *Tree) Open(call cmdline.Call) *Root {
	call.Dir = safefile.WithoutLinks(call.Dir)
	r := t.locate(call.Dir, pins.Stacked{}, &call, config.RequestFor(&call, t.getenv))
	if v, pinned := r.PinnedRelease(); pinned {
		r.request.Only = v
	}
	return t.complete(r, call.Dir)
}

// OpenDir returns a directory as init would find it, whether or not it holds any configuration.
func (t *Tree) OpenDir(dir string) (*Root, error) {
	if err := safefile.CheckDir(dir); err != nil {
		if units := t.Units().GeneratedAt(dir); len(units) == 1 && units[0].Dir == filepath.Clean(dir) {
			return t.OpenUnit(units[0]), nil
		}
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	dir = safefile.WithoutLinks(dir)
	if terragrunt.IsUnit(dir) {
		return t.OpenUnit(terragrunt.Open(dir, t.getenv)), nil
	}
	call := t.initCall(dir, nil)
	return t.complete(t.locate(dir, pins.Stacked{}, call, t.requestFor(call)), dir), nil
}

// OpenModule opens the files in dir as an init with the flags would, even if they are Terragrunt's copy of a unit's.
// Modules that were downloaded count, even if TF_CLI_ARGS would have init replace them.
func (t *Tree) OpenModule(dir string, flags ...string) *Root {
	dir = safefile.WithoutLinks(dir)
	call := t.initCall(dir, flags)
	request := t.requestFor(call)
	request.Replacing = false
	return t.complete(t.locate(dir, pins.Stacked{}, call, request), dir)
}

// OpenUnlistable stands for a directory that cannot be listed.
// It may hold a root, and a pin that is nearer than the one above it.
func (t *Tree) OpenUnlistable(dir string, why error) *Root {
	call := t.initCall(dir, nil)
	r := t.locate(dir, pins.Stacked{}, call, t.requestFor(call))
	r.Pins, _ = t.pins.Find(filepath.Dir(dir))
	r.PinFault = fmt.Errorf("cannot %w\nMake it readable, or leave it out with -exclude", why)
	return t.complete(r, dir)
}

// locate reads the little that every command needs: the pin, the last init and any saved plan.
// Its result must be passed to complete before it is used.
func (t *Tree) locate(dir string, stacked pins.Stacked, call *cmdline.Call, request config.Request) Root {
	lastInit := readLastInit(request.DataDir)
	r := Root{
		Dir: dir, Call: call, tree: t, request: request, stacked: stacked,
		lastInit: lastInit, stayOn: lastInit, upgrade: call.Upgrades(),
	}
	r.Pins, r.PinFault = t.pins.FindGenerated(dir, stacked)
	if file := call.PlanFile(); file != "" {
		r.plan = planfile.Read(file)
	}
	return r
}

// complete adds what is read on first use. Nothing changes the root afterwards.
func (t *Tree) complete(r Root, lockDir string) *Root {
	r.config = sync.OnceValue(func() config.Config {
		loaded := t.loader().Load(r.request)
		if t.Catalog.Settings.Debug {
			t.Catalog.Observer.Debugf("loaded %s: %d modules, %d files, %d parsed",
				r.Call.Dir, len(loaded[0].Modules), len(loaded[0].Files()), t.memory.Table().Derived())
		}
		return loaded
	})
	r.analysis = sync.OnceValue(func() *preflight.Analysis {
		return preflight.Analyze(r.config(), t.getenv, t.Catalog.Settings.Disable)
	})
	r.lock = sync.OnceValue(func() lockfile.File { return lockfile.Read(t.memory.Table(), lockDir) })
	r.today = sync.OnceValue(r.workOutToday)
	r.stateFiles = sync.OnceValue(r.findStateFiles)
	return &r
}

// initCall is the init that tofuw's own commands reason about.
func (t *Tree) initCall(dir string, flags []string) *cmdline.Call {
	call := cmdline.Parse(append([]string{string(cmdline.Init)}, flags...), t.getenv)
	call.Dir, call.Command = dir, cmdline.Init
	// It would make the call silent.
	call.Flags = slices.DeleteFunc(call.Flags, func(flag cmdline.Flag) bool { return flag.Name == "json" })
	return &call
}

// requestFor describes the configuration that an init would load, for tofuw's own commands.
// Unlike a forwarded command's, it reads the module cache.
func (t *Tree) requestFor(call *cmdline.Call) config.Request {
	request := config.RequestFor(call, t.getenv)
	request.Preview = &config.Preview{ModuleCache: t.ModuleCache(), Getenv: t.getenv, Flags: call.Flags}
	return request
}
