package project

import (
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"tofuw/internal/catalog"
	"tofuw/internal/cliconfig"
	"tofuw/internal/config"
	"tofuw/internal/environ"
	"tofuw/internal/modcache"
	"tofuw/internal/pins"
	"tofuw/internal/provider"
	"tofuw/internal/safefile"
	"tofuw/preflight"
)

// Environment is what a root takes from the process that it runs in. The variables choose the workspace and the data directory.
// The backend's settings and the variable files come with the root's call.
type Environment struct {
	Variables environ.Variables
	// Program is the name that tofuw was started under, which can be a pin.
	Program string
	// Stdin is the command's standard input, if it has one.
	Stdin *os.File
}

// Tree is what the roots of one run share: each file is read once, and the results are remembered together.
// It is not safe for concurrent use.
type Tree struct {
	Catalog *catalog.Catalog
	// FetchShortfall says why -fetch did less than it was asked to. Every check reports it.
	FetchShortfall string

	env     Environment
	memory  catalog.Memory
	loader  func() *config.Loader
	pins    *pins.Finder
	cli     func() *cliconfig.Config
	modules modcache.Modules
	// lookups is made on first use, since a forwarded command needs none.
	lookups func() *provider.Lookups
}

// NewTree returns the tree of the roots at or below dir.
func NewTree(c *catalog.Catalog, dir string, env Environment) *Tree {
	cwd, _ := syscall.Getwd() // Remembered paths are relative to it.
	lookups := sync.OnceValue(func() *provider.Lookups { return provider.NewLookups(c.Cache) })
	return (&Tree{
		Catalog: c, env: env, lookups: lookups, modules: modcache.New(c.Cache), memory: c.Memory(cwd + "\x00" + dir),
	}).Afresh()
}

// Afresh returns a tree that sees the files as they are now.
func (t *Tree) Afresh() *Tree {
	fresh := t.In(t.env)
	fresh.loader = sync.OnceValue(func() *config.Loader { return config.NewLoader(preflight.Scan, t.memory.Table()) })
	return fresh
}

// In returns a tree that opens its roots in another environment, and shares the files that this one has read.
func (t *Tree) In(env Environment) *Tree {
	other := *t
	other.env, other.pins = env, &pins.Finder{Program: env.Program, Getenv: env.Variables.Get}
	other.cli = sync.OnceValue(func() *cliconfig.Config { return cliconfig.Load(env.Variables) })
	return &other
}

// FilePinsOnly returns a tree in which no variable or program name is a pin, for commands that edit what is committed.
func (t *Tree) FilePinsOnly() *Tree {
	env := t.env
	env.Program, env.Variables = "", withoutPins(env.Variables)
	return t.In(env)
}

func withoutPins(variables environ.Variables) environ.Variables {
	for _, name := range pins.Variables {
		variables = variables.Without(name + "=")
	}
	return variables
}

// PlaceInCheckout is the working directory as a path in its git checkout, with slashes. It is empty outside one.
func (t *Tree) PlaceInCheckout() string {
	_, way := checkoutOf(".")
	return filepath.ToSlash(way)
}

// checkoutOf returns the top of the git checkout that dir is in, and the way from there to dir. Both are empty outside one.
func checkoutOf(dir string) (top, way string) {
	dir = safefile.Physical(dir)
	top = safefile.RepositoryTop(dir)
	if top != "" {
		way, _ = filepath.Rel(top, dir)
	}
	return top, way
}

// Variables is the environment variables that the tree opens its roots with.
func (t *Tree) Variables() environ.Variables { return t.env.Variables }

// Loader has the directories and module files that the tree has read.
func (t *Tree) Loader() *config.Loader { return t.loader() }

// InitRequest describes the configuration that an init with the flags would load in dir.
func (t *Tree) InitRequest(dir string, flags []string) config.Request {
	return config.RequestFor(t.initCall(dir, flags), t.getenv)
}

// ModuleCache has the remote modules that were fetched ahead of init.
func (t *Tree) ModuleCache() modcache.Modules { return t.modules }

// Lookups has what is known of providers and registries.
func (t *Tree) Lookups() *provider.Lookups { return t.lookups() }

// CLIConfig is OpenTofu's CLI configuration.
func (t *Tree) CLIConfig() *cliconfig.Config { return t.cli() }

func (t *Tree) getenv(name string) string { return t.env.Variables.Get(name) }

// ReadAhead starts to look for changed files on another core. Call it only if a configuration is about to be read.
func (t *Tree) ReadAhead() { t.memory.Table().CheckAhead() }

// Save remembers what was read, for the next run.
func (t *Tree) Save() { t.memory.Save() }
