package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/pins"
	"tofuw/internal/planfile"
	"tofuw/internal/release"
	"tofuw/internal/state"
	"tofuw/internal/syntax"
	"tofuw/lockfile"
	"tofuw/preflight"
	"tofuw/resolve"
)

// project is a root module, and everything beside it that bears on one call.
// The configuration is read on first use, since a pinned fmt or version never needs it.
type project struct {
	*workspace
	call    *cmdline.Call
	request config.Request
	pin     resolve.Pin
	plan    planfile.Plan
	// previous is the record as it was found; keep is the release that a choice should hold on to.
	previous, keep release.Version
	upgrade        bool

	config   config.Config
	analysis *preflight.Analysis
}

// workspace is what the root modules of one run share: files are parsed once, and remembered together.
type workspace struct {
	app    *app
	dir    string
	memory *memory
	loader *config.Loader
}

func (w *workspace) files() *config.Loader {
	if w.memory == nil {
		// Paths in the table are relative to the working directory.
		cwd, _ := syscall.Getwd()
		w.memory = w.app.recall(cwd + "\x00" + w.dir)
	}
	if w.loader == nil {
		w.loader = config.NewLoader(scan, w.memory.Table)
	}
	return w.loader
}

func (w *workspace) save() { w.memory.save() }

// ballast keeps the collector from running every few megabytes while hcl parses. Its pages are never touched.
var ballast = sync.OnceValue(func() []byte { return make([]byte, 24<<20) })

func scan(file *syntax.File, kind config.Kind) ([]config.Sighting, []config.Include) {
	ballast()
	return preflight.Scan(file, kind)
}

// physical resolves links, as changing to the directory would. One that is missing is OpenTofu's to report.
func physical(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return filepath.Clean(dir)
}

func (a *app) open(call *cmdline.Call) (*project, error) {
	call.Dir = physical(call.Dir)
	return (&workspace{app: a, dir: call.Dir}).open(call)
}

func (w *workspace) open(call *cmdline.Call) (*project, error) {
	p := &project{workspace: w, call: call, request: config.RequestFor(call, os.Getenv), upgrade: call.Upgrades()}
	p.previous = resolve.Recorded(p.request.DataDir)
	p.keep = p.previous
	if file := call.PlanFile(); file != "" {
		p.plan = planfile.Read(file)
	}
	var err error
	p.pin, err = findPin(call.Dir)
	return p, err
}

func (p *project) load() config.Config {
	if p.config == nil {
		p.config = p.files().Load(p.request)
		p.analysis = preflight.Analyze(p.config, os.Getenv, p.app.Disable)
		if p.app.Debug {
			p.app.debugf("loaded %s: %d modules, %d files, %d parsed", p.call.Dir, len(p.config[0].Modules), len(p.config[0].Files()), p.memory.Derived())
		}
	}
	return p.config
}

func (p *project) analyse() *preflight.Analysis {
	p.load()
	return p.analysis
}

// reload forgets what was read before an init that ran on v, and takes what that init installed as it is.
func (p *project) reload(v release.Version) {
	p.loader, p.config = nil, nil
	p.request.Installing, p.request.Replacing = false, false
	p.keep, p.upgrade = v, false
	p.load()
}

func (p *project) lockFile(v release.Version) *lockfile.File {
	if p.call.Silent() && !p.call.RewritesPins() {
		return &lockfile.File{}
	}
	return lockfile.Read(p.call.Dir, func() []string { return p.load().For(v).ProviderSources() })
}

func (p *project) statePath(v release.Version) string {
	return state.LocalPath(p.call, &p.load().For(v).Backend, os.Getenv)
}

// keptInLocalState lists what a local state file marks as kept. It is not readable if only OpenTofu can read the state.
func (p *project) keptInLocalState(v release.Version) (kept []string, readable bool) {
	path := p.statePath(v)
	if path == "" {
		return nil, false
	}
	kept, err := state.KeptInFile(p.memory.Table, path)
	return kept, err == nil || os.IsNotExist(err)
}

// kept lists what a destroy would leave in place, as far as is known without asking the backend.
func (p *project) kept(v release.Version) []string {
	inState, _ := p.keptInLocalState(v)
	return slices.Compact(slices.Sorted(slices.Values(append(p.load().For(v).Kept(), inState...))))
}

// abridge lists the first few names.
func abridge(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func findPin(dir string) (resolve.Pin, error) {
	found, err := (&pins.Finder{Program: os.Args[0], Getenv: os.Getenv}).Find(dir)
	return found.Pin, err
}
