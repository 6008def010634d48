package config

import (
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/release"
)

// Request says which configuration to load, and for what.
type Request struct {
	// Dir is the root module, with links resolved. DataDir and TestDir are located already.
	Dir, DataDir, TestDir string
	// Installing is set when init or get is about to run, and may replace downloaded modules.
	// Replacing is set when it will replace them all.
	Installing, Replacing bool
	// Only is set if no other release will be asked about, so that the view of the others can be left out.
	Only release.Version
	// BackendConfig is the -backend-config flags.
	BackendConfig []cmdline.Flag
	Preview       *Preview
}

// RequestFor describes the configuration that a call will load.
func RequestFor(call *cmdline.Call, getenv func(string) string) Request {
	request := Request{
		Dir: call.Dir, DataDir: call.DataDir(getenv), TestDir: call.Path(call.TestDirectory()),
		Installing: call.Command == cmdline.Init || call.Command == cmdline.Get, Replacing: call.ReplacesModules(),
	}
	for _, flag := range call.Flags {
		if flag.Name == "backend-config" {
			request.BackendConfig = append(request.BackendConfig, flag)
		}
	}
	return request
}

// Config is a root module and all that it calls, as each release sees it, newest releases first.
// It has one view, or two if .tofu files make 1.6 and 1.7 see something else.
type Config []*View

// View is the configuration as some releases read it.
type View struct {
	ReadBy release.Set
	// Modules starts with the root.
	Modules []*Module
	// Tests is the root's test files, and SkippedTests those that these releases do not read.
	Tests, SkippedTests []*File
	// TestFolder is the test directory.
	TestFolder *Folder
	Backend    Backend
	// Unseen is all that was not read in full, and why.
	Unseen []Unseen
	// Remote is the calls that depend on the module cache. Only a load with a Preview has it.
	Remote []Remote
}

// For returns the view of one release.
func (c Config) For(v release.Version) *View {
	if c[0].ReadBy.Contains(v) {
		return c[0]
	}
	return c[len(c)-1] // The view that leaves .tofu files out.
}

// Root is the root module.
func (v *View) Root() *Module { return v.Modules[0] }

// Empty reports whether the root module has no file for any release.
func (c Config) Empty() bool { return len(c[0].Root().Files) == 0 }

// Files lists the module and test files.
func (v *View) Files() []*File {
	var files []*File
	for _, module := range v.Modules {
		files = append(files, module.Files...)
	}
	return append(files, v.Tests...)
}

// WithDestroyFalse lists the addresses of the resources that have destroy = false.
func (v *View) WithDestroyFalse() []string {
	var addresses []string
	for _, module := range v.Modules {
		for name := range module.Names() {
			if name.Traits.Has(DestroyFalse) && !module.ForTests {
				addresses = append(addresses, module.Address+name.Text)
			}
		}
	}
	return addresses
}

// ProviderSources lists every source in required_providers.
func (v *View) ProviderSources() []string {
	var sources []string
	for _, module := range v.Modules {
		for name := range module.Names() {
			if name.Provider != "" && strings.HasPrefix(name.Text, "required_providers.") {
				sources = append(sources, name.Provider)
			}
		}
	}
	return sources
}

// Load reads a configuration. It does not fail: what cannot be read is missing, or has a Fault.
func (l *Loader) Load(request Request) Config {
	l.table.CheckAhead()
	defer l.table.StopCheckingAhead()
	installed := l.manifest(request)
	modern := l.view(request, installed, true)
	isTofu := func(file *File) bool { return file.Tofu }
	if !slices.ContainsFunc(modern.Tests, isTofu) &&
		!slices.ContainsFunc(modern.Modules, func(m *Module) bool { return slices.ContainsFunc(m.Files, isTofu) }) {
		modern.ReadBy = release.All()
		return Config{modern}
	}
	modern.ReadBy = release.ReadsTofuFiles.Set()
	if modern.ReadBy.Contains(request.Only) {
		return Config{modern}
	}
	legacy := l.view(request, installed, false)
	legacy.ReadBy = release.All().Without(modern.ReadBy)
	return Config{modern, legacy}
}

// walk follows module calls breadth first, so that each level is parsed as one batch.
type walk struct {
	*Loader
	*View
	request   Request
	installed *manifest
	readsTofu bool
	seen      map[walkKey]*Module
	// queue holds the modules whose calls are still to follow; repeats those reached before under another key.
	queue, repeats []step
	// boundary is the directories whose own calls are not followed.
	boundary map[string]bool
	// variableFiles has those that a source or a version has needed.
	variableFiles map[string]values
	// edges has each module's calls whose source is written out. Only a load with a Preview keeps them.
	edges map[*Module][]edge
}

type walkKey struct {
	dir    string
	role   Role
	linked bool
}

// step is a module under one key, the dotted call path by which the manifest knows it.
type step struct {
	module *Module
	key    string
	link   link
}

func (l *Loader) view(request Request, installed *manifest, readsTofu bool) *View {
	w := l.walk(request, installed, readsTofu, nil)
	w.noteUnreadable()
	w.noteUnit(request.unit())
	w.noteCycle()
	w.includeTemplates()
	w.Backend = l.backend(w.Root().Folder, request)
	w.boundTemplates()
	return w.View
}

// walk finds the modules and the test files of a view.
func (l *Loader) walk(request Request, installed *manifest, readsTofu bool, boundary map[string]bool) *walk {
	root := l.root(request, readsTofu)
	w := &walk{
		Loader: l, View: &View{Modules: []*Module{root}}, request: request, installed: installed, readsTofu: readsTofu,
		seen: map[walkKey]*Module{}, edges: map[*Module][]edge{}, queue: []step{{module: root}}, boundary: boundary,
	}
	w.chooseTests()
	w.drain()
	for _, test := range w.Tests {
		for _, call := range test.Calls {
			call.file = test
			w.follow(step{module: root, key: testKey(request.Dir, test.Path)}, call, Tested)
		}
	}
	w.drain()
	return w
}

func (w *walk) chooseTests() {
	for _, dir := range slices.Compact([]string{w.request.Dir, w.request.TestDir}) {
		w.TestFolder = &Folder{Dir: dir, name: w.nameInCache(dir), entries: w.list(dir)}
		w.Tests = append(w.Tests, w.choose(w.TestFolder, true, w.readsTofu)...)
		w.SkippedTests = append(w.SkippedTests, w.TestFolder.Skipped...)
	}
}

func testKey(root, path string) string {
	relative, _ := filepath.Rel(root, path)
	return "test." + strings.ReplaceAll(strings.TrimSuffix(relative, ".tftest.hcl"), string(filepath.Separator), ".") + "."
}

func (w *walk) drain() {
	for len(w.queue) > 0 {
		w.read()
		level := w.queue
		w.queue = nil
		for _, parent := range level {
			if parent.module.Role != Root && w.boundary[parent.module.Dir] {
				continue
			}
			for _, call := range w.links(parent.module.Folder).calls {
				w.follow(parent, call, Child)
			}
		}
		if len(w.queue) == 0 {
			// Each call of a module gets its own copies of what that module downloads. Following
			// only the keys that lead to one keeps cycles and diamonds from multiplying the walk.
			w.queue = slices.DeleteFunc(w.repeats, func(s step) bool { return !w.installed.leadsToDownload(s.key) })
			w.repeats = nil
		}
	}
}

func (w *walk) follow(parent step, call Call, role Role) {
	key := parent.key + call.Name
	address := parent.module.Address + "module." + call.Name
	found := w.whereIs(parent, call, key, address)
	dir := found.dir
	// A directory with no module file is most often a git submodule that was not checked out.
	if dir != "" && w.request.Preview != nil && len(w.folder(dir, true).Files) == 0 {
		dir, found.unseen = "", Unseen{Cause: NoDirectory, Detail: w.spell(dir)}
	}
	if dir == "" || found.unseen.Part == CurrentCode {
		found.unseen.Name, found.unseen.Place = address, call.file.At(call.Span)
		w.Unseen = append(w.Unseen, found.unseen)
	}
	if dir == "" {
		return
	}
	origin := parent.module.Origin
	if place := call.file.At(call.Span); !parent.module.IsDownload(place) {
		origin = place
	}

	identity := walkKey{dir, role, found.link != link{}}
	module, seen := w.seen[identity]
	optional := parent.module.Optional || call.Optional
	if seen {
		module.Optional = module.Optional && optional
		w.repeats = append(w.repeats, step{module, key + ".", found.link})
	} else {
		module = &Module{
			Folder: w.folder(dir, w.readsTofu), Role: role, Address: address + ".", Download: found.download, Origin: origin,
			Downloaded: found.downloaded || InDataDir(dir),
			ForTests:   parent.module.ForTests || role == Tested, Optional: optional,
		}
		w.seen[identity] = module
		w.Modules = append(w.Modules, module)
		w.queue = append(w.queue, step{module, key + ".", found.link})
	}
	if role == Child {
		if parent.module.Callees == nil {
			parent.module.Callees = map[string]*Folder{}
		}
		parent.module.Callees[call.Name] = module.Folder
		if w.request.Preview != nil && !call.isComputed() {
			w.edges[parent.module] = append(w.edges[parent.module], edge{module, address, call.file.At(call.Span)})
		}
	}
}

// IsLocalSource reports whether a module source is a relative path.
func IsLocalSource(source string) bool {
	rest, dotted := strings.CutPrefix(source, ".")
	rest = strings.TrimPrefix(rest, ".")
	return dotted && (strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, `\`))
}

// InDataDir reports whether a path lies among the modules that some init downloaded.
func InDataDir(path string) bool {
	return strings.Contains(filepath.ToSlash(path), ".terraform/modules/")
}

func (w *walk) includeTemplates() {
	for _, module := range w.Modules {
		includes := w.links(module.Folder).includes
		if len(includes) == 0 {
			continue
		}
		moduleDir, err := filepath.Rel(w.request.Dir, module.Dir)
		if err != nil {
			moduleDir, _ = filepath.Abs(module.Dir)
		}
		for _, include := range includes {
			template := w.file(cmdline.Within(w.request.Dir, include.Path.locate(moduleDir)), TemplateFile)
			module.Templates = append(module.Templates,
				Template{File: template, Caller: include.caller, Condition: include.Condition})
		}
	}
}

// boundTemplates reads the templates. Every call of a template checks all of its matches again,
// so the number of calls times the number of matches is limited.
func (w *walk) boundTemplates() {
	w.read()
	room := maxRepeats
	for _, module := range w.Modules {
		module.Templates = slices.DeleteFunc(module.Templates, func(template Template) bool {
			room -= template.File.matchCount
			return room < 0
		})
	}
}
