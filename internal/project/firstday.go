package project

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cliconfig"
	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/redact"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/settings"
	"tofuw/lockfile"
	"tofuw/preflight"
)

// This file has what goes wrong only on the day that a root leaves Terraform.

// spell is a command as the user can paste it, in backquotes: under the name that they used, or through Terragrunt.
func (r *Root) spell(args ...string) string {
	if r.Pins.Unit != "" {
		return throughTerragrunt(args)
	}
	if r.Call.Dir != "." {
		args = slices.Insert(args, 0, "-chdir="+r.Call.Dir)
	}
	return "`" + cmdline.Quote(slices.Insert(args, 0, filepath.Base(cmp.Or(r.tree.env.Program, "tofu")))...) + "`"
}

// throughTerragrunt spells a command for Terragrunt 0.67, which has no run, as well as for 1.0.
func throughTerragrunt(args []string) string {
	const withoutInit = "TERRAGRUNT_AUTO_INIT=false " // Terragrunt's own init would come first, and might fail.
	command := cmdline.Quote(args...)
	switch args[0] {
	case "init", "apply":
		return "`terragrunt " + command + "`"
	case "state":
		return "`" + withoutInit + "terragrunt " + command + "`"
	}
	return "`terragrunt run --no-auto-init -- " + command +
		"` (or, if your Terragrunt has no run, `" + withoutInit + "terragrunt " + command + "`)"
}

// hasInstalled reports whether the data directory has providers at a path, which starts with a registry's host.
func (r *Root) hasInstalled(path ...string) bool {
	return safefile.IsDir(filepath.Join(r.request.DataDir, "providers", filepath.Join(path...)))
}

func (d Decision) shortNames() []string { return slices.Sorted(maps.Keys(d.Usage().Short)) }

// providersNeedingInit lists the providers that Terraform's init has installed, and OpenTofu's has not.
// tofuw does not save the version of the last init while there are any, so a warm plan does not pay to find out.
func (d Decision) providersNeedingInit() []string {
	r := d.Root
	if !r.lastInit.IsZero() || !r.hasInstalled(lockfile.TerraformHost) {
		return nil
	}
	return slices.DeleteFunc(d.shortNames(), func(name string) bool {
		return !r.hasInstalled(lockfile.TerraformHost, name) || r.hasInstalled(lockfile.OpenTofuHost, name)
	})
}

// initMissing warns a command that will fail for lack of those providers. Even one that only opens the backend
// needs every provider that the lock file has under OpenTofu's registry.
func (d Decision) initMissing() []preflight.Observation {
	r := d.Root
	missing := slices.DeleteFunc(d.providersNeedingInit(), func(name string) bool {
		return !preflight.Evaluates(r.Call) && r.lockEntries().Find(lockfile.OpenTofuHost, name, false).Address == ""
	})
	if len(missing) == 0 {
		return nil
	}
	o := warning(preflight.InitMissing, finding.Place{}, finding.Abridged(missing, 3))
	o.Fix = "Run " + r.spell("init")
	if !r.View(d.Choice.Version).Backend.Local() {
		o.Fix = "Run " + r.spell("init", "-reconfigure") + ", with the same -backend-config flags as before"
	}
	o.Fix += "."
	return []preflight.Observation{o}
}

func (r *Root) lockEntries() lockfile.Entries {
	return lockfile.ReadEntries(r.tree.memory.Table(), r.Dir)
}

// stateNamesTerraform is for show, the one command that does not translate the addresses of the state's providers.
func (d Decision) stateNamesTerraform() []preflight.Observation {
	r, v := d.Root, d.Choice.Version
	if r.Call.Command != cmdline.Show || r.Call.PlanFile() != "" ||
		r.Call.Has("config", "module") || release.ShowTranslatesProviders.Contains(v) {
		return nil
	}
	var names []string
	for _, address := range r.localState(v).Providers {
		name, theirs := strings.CutPrefix(address, lockfile.TerraformHost+"/")
		if theirs && r.lockEntries().Find(lockfile.TerraformHost, name, false).Address == "" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	o := warning(preflight.StateNamesTerraform, finding.WholeFile(r.statePath(v)), finding.Abridged(sortedSet(names), 3))
	o.Fix = "The first apply fixes that, as does " + r.spell("apply", "-refresh-only") +
		". Until then, state list and state show work."
	return []preflight.Observation{o}
}

// copiedEntries lists Terraform's entries that have a copy under OpenTofu's registry while the command runs,
// whether this command or an earlier one added it. before is the lock file as the command found it.
func (d Decision) copiedEntries(before lockfile.Entries) (copied lockfile.Entries) {
	if len(before) == 0 {
		return nil
	}
	for _, name := range d.shortNames() {
		theirs := before.Find(lockfile.TerraformHost, name, false)
		if theirs.Version != "" &&
			theirs.Version == before.Find(lockfile.OpenTofuHost, name, d.Root.CopiesLockedVersions()).Version {
			copied = append(copied, theirs)
		}
	}
	return copied
}

func providerOf(entry lockfile.Entry) string {
	_, name, _ := strings.Cut(entry.Address, "/")
	return name
}

// copiedEntryFailed names the copied entries that a failed command did not install, and what to do about them.
func (d Decision) copiedEntryFailed(copied lockfile.Entries, copiesRemoved bool) []preflight.Observation {
	r := d.Root
	var missing, hashed []string
	for _, entry := range copied {
		name := providerOf(entry)
		if !r.hasInstalled(lockfile.OpenTofuHost, name, entry.Version, r.tree.Catalog.Cache.Platform.String()) {
			missing = append(missing, name+" "+entry.Version)
			if d.isInit() && entry.Hashes != "" && lockfile.SharesHashes(name) {
				hashed = append(hashed, name)
			}
		}
	}
	var ways []string
	if len(hashed) > 0 {
		// It adds the registry's hashes to the copied entry, and so keeps the version, which init -upgrade would not.
		ways = append(ways,
			"If the error above is about a checksum, OpenTofu's registry has a different package for that version. "+
				"To accept it, run "+
				r.spell(slices.Concat([]string{"providers", "lock"}, r.mirrorFlag(hashed[0]), hashed)...)+
				", and then init again.")
	}
	if !r.Call.Upgrades() {
		ways = append(ways,
			"If that version is not available, "+r.spell("init", "-upgrade")+" takes the newest of every provider.")
	}
	if len(missing) == 0 || len(ways) == 0 || !d.reachedProviders() {
		return nil
	}
	if copiesRemoved {
		ways = append(ways,
			lockfile.Name+" is unchanged. To copy no locked versions, set TOFUW_DISABLE="+settings.LockCarry+".")
	}
	o := warning(preflight.CopiedEntryFailed, finding.Place{}, finding.Abridged(missing, 5))
	o.Fix = strings.Join(ways, " ")
	return []preflight.Observation{o}
}

// mirrorFlag sends providers lock, which ignores the CLI configuration's mirrors, to where init takes a provider from.
func (r *Root) mirrorFlag(name string) []string {
	for _, method := range r.methods() {
		switch {
		case !method.Serves(lockfile.OpenTofuHost + "/" + name):
		case method.Kind == cliconfig.FilesystemMirror && r.tree.lookups().DirectoryHas(method.Location, name):
			dir, _ := filepath.Abs(method.Location)
			return []string{"-fs-mirror=" + dir}
		case method.Kind == cliconfig.NetworkMirror && redact.Address(method.Location) == method.Location:
			return []string{"-net-mirror=" + method.Location}
		case method.Kind == cliconfig.Direct:
			return nil
		}
	}
	return nil
}

// platformsLost is about a successful init that left a copied entry with hashes for fewer platforms than Terraform's entry had.
func (d Decision) platformsLost(copied lockfile.Entries) []preflight.Observation {
	r := d.Root
	var names []string
	for _, theirs := range copied {
		ours := r.lockEntries().Find(lockfile.OpenTofuHost, providerOf(theirs), false)
		if had := strings.Count(theirs.Hashes, "h1:"); had > 1 && strings.Count(ours.Hashes, "h1:") < had {
			names = append(names, providerOf(theirs))
		}
	}
	if len(names) == 0 {
		return nil
	}
	o := warning(preflight.PlatformsLost, finding.WholeFile(r.lock().Path), finding.Abridged(names, 3))
	command := slices.Concat([]string{"providers", "lock"}, r.mirrorFlag(names[0]),
		[]string{"-platform=linux_amd64", "-platform=darwin_arm64"})
	o.Fix = "Before you commit it, run " + r.spell(command...) + ", with your own platforms."
	return []preflight.Observation{o}
}
