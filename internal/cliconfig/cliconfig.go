// Package cliconfig reads OpenTofu's CLI configuration: where providers are installed from, and with which credentials.
package cliconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	// OpenTofu reads these files as HCL 1, which allows what HCL 2 does not, such as the quoted names in dev_overrides.
	"github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/parser"

	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/finding"
	"tofuw/internal/safefile"
)

const maxFileSize = 1 << 20

// Config is all the files, merged.
type Config struct {
	Variables environ.Variables
	// Fault is the first file that could not be read. It quotes nothing of the file, which may have tokens in it.
	Fault error
	// Hosts has the services of each host that a host block speaks for.
	Hosts map[string]Services
	// PluginCache is a directory or "". CacheUnverified lets init use a package in it that no lock entry vouches for.
	PluginCache     string
	CacheUnverified bool
	Registry        RegistryLimits

	// methods is those of the provider_installation block if explicit is set, and else the implied directories.
	methods      []Method
	explicit     bool
	devOverrides []string
	tokens       map[string]string
	helper       []string
	logins       map[string]Login
	// helping lets one helper run at a time, however many hosts a checkout names.
	helping sync.Mutex
}

// Services is the addresses of a host's registries, as its discovery document has them. One that it lacks is "".
type Services struct {
	Providers string `json:"providers.v1"`
	Modules   string `json:"modules.v1"`
}

// Kind is a way to install providers, by the name of its block.
type Kind string

// The kinds.
const (
	Direct           Kind = "direct"
	FilesystemMirror Kind = "filesystem_mirror"
	NetworkMirror    Kind = "network_mirror"
	OCIMirror        Kind = "oci_mirror"
)

// Method is one place that providers are installed from.
type Method struct {
	Kind Kind
	// Location is a mirror's directory, URL or repository template.
	Location         string
	Include, Exclude []string
	// Implied is set for a directory that OpenTofu looks in by itself.
	// It asks no registry for a provider that one of those holds.
	Implied bool
	NamedAt finding.Place
}

// Serves reports whether the method is for a provider, such as registry.opentofu.org/hashicorp/aws.
func (m Method) Serves(address string) bool {
	return !covers(m.Exclude, address) && (len(m.Include) == 0 || covers(m.Include, address))
}

// Overrides reports whether plan and apply take a provider from a developer's directory. Init still installs it.
func (c *Config) Overrides(address string) bool { return covers(c.devOverrides, address) }

// Load reads the files. It does not fail: see Fault.
func Load(variables environ.Variables) *Config {
	mayBreak := variables.Get("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE")
	c := &Config{
		Variables: variables, Registry: defaultRegistryLimits(),
		PluginCache: variables.Get("TF_PLUGIN_CACHE_DIR"), CacheUnverified: mayBreak != "" && mayBreak != "0",
		Hosts: map[string]Services{}, tokens: map[string]string{}, logins: map[string]Login{},
	}
	for i, path := range Files(variables.Get) {
		if err := c.read(path, i == 0); !errors.Is(err, fs.ErrNotExist) {
			c.Fault = cmp.Or(c.Fault, err)
		}
	}
	c.Registry.readVariables(variables)
	if !c.explicit {
		for _, dir := range impliedDirs(variables.Get) {
			c.methods = append(c.methods, Method{Kind: FilesystemMirror, Location: dir, Implied: true})
		}
	}
	return c
}

// read merges a file into the configuration.
func (c *Config) read(path string, isMain bool) (err error) {
	source, err := safefile.Read(path, maxFileSize)
	if err != nil {
		return fmt.Errorf("cannot %w", err)
	}
	malformed := func(line int) error {
		return fmt.Errorf("the CLI configuration %s cannot be understood", placeIn(path, line))
	}
	defer func() {
		if recover() != nil { // The library panics on some literals.
			err = malformed(0)
		}
	}()
	var file struct {
		PluginCache     string `hcl:"plugin_cache_dir"`
		CacheUnverified bool   `hcl:"plugin_cache_may_break_dependency_lock_file"`
		// Services and credentials have no fixed form.
		Hosts       map[string]*struct{ Services map[string]any } `hcl:"host"`
		Credentials map[string]map[string]any                     `hcl:"credentials"`
		Helpers     map[string]*struct{ Args []string }           `hcl:"credentials_helper"`
		Logins      map[string]*Login                             `hcl:"oci_credentials"`
	}
	tree, err := hcl.ParseBytes(source)
	if err == nil {
		err = hcl.DecodeObject(&file, tree)
	}
	if at, ok := errors.AsType[*parser.PosError](err); ok {
		return malformed(at.Pos.Line)
	} else if err != nil {
		return malformed(0)
	}
	c.PluginCache = cmp.Or(c.PluginCache, os.Expand(file.PluginCache, c.Variables.Get))
	c.CacheUnverified = c.CacheUnverified || file.CacheUnverified
	for host, block := range file.Hosts {
		providers, _ := block.Services["providers.v1"].(string)
		modules, _ := block.Services["modules.v1"].(string)
		c.Hosts[Hostname(host)] = Services{providers, modules}
	}
	for host, block := range file.Credentials {
		c.tokens[Hostname(host)], _ = block["token"].(string)
	}
	for name, block := range file.Helpers {
		c.helper = append([]string{name}, block.Args...)
	}
	for prefix, login := range file.Logins {
		c.logins[prefix] = *login
	}
	for _, block := range tree.Node.(*ast.ObjectList).Items {
		name := block.Keys[0].Token.Value()
		// OpenTofu lets its defaults override this block in any file but the main one.
		if name == "registry_protocols" && isMain && c.Registry.readBlock(block.Val) != nil {
			return malformed(block.Pos().Line)
		}
		if name != "provider_installation" {
			continue
		}
		if c.explicit || len(block.Keys) > 1 && !block.Keys[0].Token.JSON {
			return malformed(block.Pos().Line)
		}
		c.explicit = true
		items := block.Val.(*ast.ObjectType).List.Items
		if len(block.Keys) > 1 { // JSON runs the names of nested objects together.
			items = []*ast.ObjectItem{{Keys: block.Keys[1:], Val: block.Val}}
		}
		for _, item := range items {
			if place := placeIn(path, item.Pos().Line); !c.addMethod(item, place) {
				return malformed(place.Line)
			}
		}
	}
	return nil
}

// placeIn is a place whose line is never quoted.
func placeIn(path string, line int) finding.Place {
	place := finding.WholeFile(path)
	place.Line, place.Private = line, true
	return place
}

func (c *Config) addMethod(item *ast.ObjectItem, place finding.Place) bool {
	kind := Kind(item.Keys[0].Token.Value().(string))
	if kind == "dev_overrides" {
		for _, override := range item.Val.(*ast.ObjectType).List.Items {
			c.devOverrides = append(c.devOverrides, override.Keys[0].Token.Value().(string))
		}
		return true
	}
	var block struct {
		Path, URL        string
		Template         string `hcl:"repository_template"`
		Include, Exclude []string
	}
	if hcl.DecodeObject(&block, item.Val) != nil {
		return false
	}
	location := map[Kind]string{FilesystemMirror: block.Path, NetworkMirror: block.URL, OCIMirror: block.Template}[kind]
	// OpenTofu complains of a bad pattern, and goes on without that method.
	if !slices.ContainsFunc(slices.Concat(block.Include, block.Exclude), isBadPattern) {
		method := Method{Kind: kind, Location: location, Include: block.Include, Exclude: block.Exclude, NamedAt: place}
		c.methods = append(c.methods, method)
	}
	return location != "" || kind == Direct
}

// Methods lists where an init takes providers from, in order: the directories of -plugin-dir, else what
// the configuration says, else the directories that OpenTofu looks in by itself and then the registries.
func (c *Config) Methods(call *cmdline.Call) []Method {
	var methods []Method
	for _, flag := range call.Flags {
		if flag.Name == "plugin-dir" && flag.Value != "" {
			methods = append(methods,
				Method{Kind: FilesystemMirror, Location: flag.Value, NamedAt: finding.Place{File: flag.Origin}})
		}
	}
	if len(methods) == 0 {
		methods = slices.Clone(c.methods)
		if !c.explicit {
			if vendored := filepath.Join("terraform.d", "plugins"); safefile.IsDir(call.Path(vendored)) {
				methods = slices.Insert(methods, 0, Method{Kind: FilesystemMirror, Location: vendored, Implied: true})
			}
			methods = append(methods, Method{Kind: Direct})
		}
	}
	for i, method := range methods {
		if method.Kind == FilesystemMirror {
			methods[i].Location = call.Path(method.Location)
		}
	}
	return methods
}
