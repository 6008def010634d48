// Package cliconfig finds OpenTofu's CLI configuration, and the local directories that providers are installed from.
package cliconfig

import (
	"bytes"
	"cmp"
	"path/filepath"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// Files lists the places of the CLI configuration, in the order in which OpenTofu tries them. They need not exist.
func Files(getenv func(string) string) []string {
	if named := cmp.Or(getenv("TF_CLI_CONFIG_FILE"), getenv("TERRAFORM_CONFIG")); named != "" {
		return []string{named}
	}
	if appData := getenv("APPDATA"); appData != "" {
		return []string{filepath.Join(appData, "tofu.rc"), filepath.Join(appData, "terraform.rc")}
	}
	home := getenv("HOME")
	if home == "" {
		return nil
	}
	xdg := cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	return []string{filepath.Join(home, ".tofurc"), filepath.Join(home, ".terraformrc"), filepath.Join(xdg, "opentofu", "tofurc")}
}

// ProviderDir is a directory of providers, and where it is named. One that OpenTofu looks in by itself is named nowhere.
type ProviderDir struct {
	Path    string
	NamedAt finding.Place
}

// Holds reports whether the directory has a provider, such as hashicorp/aws, under a registry's host.
func (d ProviderDir) Holds(host, provider string) bool {
	return safefile.IsDir(filepath.Join(d.Path, host, provider))
}

// ProviderDirs lists the directories that an init takes providers from: those of -plugin-dir,
// else the configuration's filesystem mirrors, else the ones that OpenTofu looks in by itself.
func ProviderDirs(call *cmdline.Call, getenv func(string) string) []ProviderDir {
	var dirs []ProviderDir
	for _, flag := range call.Flags {
		if flag.Name == "plugin-dir" && flag.Value != "" {
			dirs = append(dirs, ProviderDir{call.Path(flag.Value), finding.Place{File: flag.Origin}})
		}
	}
	if len(dirs) > 0 {
		return dirs
	}
	for _, path := range Files(getenv) {
		if source, err := safefile.Read(path, 1<<20); err == nil {
			if bytes.Contains(source, []byte("provider_installation")) {
				return mirrorsIn(syntax.Parse(source, syntax.Native), path, call)
			}
			break
		}
	}
	home := getenv("HOME")
	for _, path := range []string{
		call.Path(filepath.Join("terraform.d", "plugins")), filepath.Join(home, ".terraform.d", "plugins"),
		filepath.Join(cmp.Or(getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "terraform", "plugins"),
		"/usr/local/share/terraform/plugins", "/usr/share/terraform/plugins",
	} {
		if safefile.IsDir(path) {
			dirs = append(dirs, ProviderDir{Path: path})
		}
	}
	return dirs
}

func mirrorsIn(file *syntax.File, path string, call *cmdline.Call) []ProviderDir {
	var dirs []ProviderDir
	for _, mirror := range syntax.Blocks(file.Body, "provider_installation", "filesystem_mirror") {
		if dir, ok := syntax.Text(syntax.Argument(mirror, "path")); ok {
			// The file may hold tokens, so its lines are never quoted.
			dirs = append(dirs, ProviderDir{call.Path(dir), finding.Place{File: path, Span: file.Span(mirror.DefRange()), Private: true}})
		}
	}
	return dirs
}
