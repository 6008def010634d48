package project

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/state"
	"tofuw/lockfile"
)

// Program is one of the two programs that can run a root. The zero value means that it is not known.
type Program string

// The programs, as reports spell them.
const (
	Terraform Program = "terraform"
	OpenTofu  Program = "opentofu"
)

// Evidence is the kind of file that shows which program runs a root, in words that a message can use.
type Evidence string

// The kinds of evidence.
const (
	ByLastInit        Evidence = "the last init"
	ByLockFile        Evidence = "the lock file"
	ByState           Evidence = "the local state"
	ByPluginDirectory Evidence = "the plugin directory"
	ByTofuFile        Evidence = "a .tofu file"
	ByPin             Evidence = "the pin"
	ByVersionFile     Evidence = "Terraform's version file"
)

// Today is what runs a root today: the program that ran it last, as far as its files show.
type Today struct {
	Program Program
	// Version is that program's, and zero if no file gives it.
	Version release.Version
	// Evidence and its File are empty if the program is not known.
	Evidence Evidence
	File     string
	// Pinned is set if the root has a pin file that its team shares, even one that cannot be read.
	// A variable is no such pin, nor is a file in the home directory: either would move every root that one machine runs.
	Pinned bool
}

// Moving reports whether the root is pinned to OpenTofu, and Terraform still ran it last.
func (t Today) Moving() bool { return t.Pinned && t.Program == Terraform }

// StaysOnTerraform reports whether Terraform runs the root, and will go on doing so until it gets a pin.
func (t Today) StaysOnTerraform() bool { return !t.Pinned && t.Program == Terraform }

// HasRunOpenTofu reports whether OpenTofu ran the root last. A pin or a .tofu file alone shows only that it is meant to.
func (t Today) HasRunOpenTofu() bool {
	return t.Program == OpenTofu && t.Evidence != ByPin && t.Evidence != ByTofuFile
}

// Today works out what runs the root, from files alone. It reads the local state, so the warm path of a command avoids it.
// It describes the files as they are, whatever pin the root has been given since it was opened.
func (r *Root) Today() Today { return r.today() }

func (r *Root) workOutToday() Today {
	pin := r.tree.pins.DeclaredOpenTofu(r.Dir, r.stacked)
	s := signs{isPinned: pin.IsShared()}
	if s.isPinned {
		s.pin = sign{OpenTofu, pin.Version, ByPin, pin.File}
	}
	// Where one machine's files name both programs, they say nothing of this root.
	if file := r.tree.pins.DeclaredTerraform(r.Dir, r.stacked); file.IsShared() || file.File != "" && pin.File == "" {
		s.versionFile = sign{Terraform, file.Version, ByVersionFile, file.File}
	}

	call, dataDir := *r.Call, r.request.DataDir
	if preview := r.request.Preview; preview != nil && preview.Unit != nil && preview.Unit.DataDir != "" {
		call.Dir, dataDir = preview.Unit.WorkingCopy, preview.Unit.DataDir
	}
	if version := readLastInit(dataDir); !version.IsZero() {
		s.lastInit = sign{OpenTofu, version, ByLastInit, filepath.Join(dataDir, lastInitFile)}
	}
	// Terraform installed providers there until 0.14, which brought the lock file.
	if plugins := filepath.Join(dataDir, "plugins"); safefile.IsDir(plugins) {
		s.plugins = sign{program: Terraform, evidence: ByPluginDirectory, file: plugins}
	}

	view := r.Config()[0]
	files := view.Root().Files
	if i := slices.IndexFunc(files, func(file *config.File) bool { return file.Tofu }); i >= 0 {
		s.tofuFile = sign{program: OpenTofu, evidence: ByTofuFile, file: files[i].Path}
	}
	usage := lockfile.UsageOf(view)
	s.lock, s.lockForm = lockSign(r.Lock(), usage)
	if path := r.tellingState(&call, &view.Backend); path != "" {
		s.state = r.stateSign(path, usage, s.lastInit.version)
	}
	// Both programs have had some version numbers, but it is no accident if this one is the user's default for OpenTofu.
	if s.state.program == "" && s.versionFile.program == "" && r.isDefault(s.state.version) {
		s.state.program = OpenTofu
	}
	s.isStateNewer = isNewer(s.state.file, s.lastInit.file)
	return s.today()
}

// tellingState is the local state that shows who runs the root: the selected workspace's, or else the one written last.
// A fresh checkout selects the default workspace, which many teams never use. It is empty if there is no such file.
func (r *Root) tellingState(call *cmdline.Call, backend *config.Backend) (path string) {
	if selected := state.LocalPath(call, backend, r.tree.getenv); selected == "" || safefile.IsFile(selected) {
		return selected
	}
	for _, other := range state.LocalPaths(call, backend) {
		if path == "" && safefile.IsFile(other) || isNewer(other, path) {
			path = other
		}
	}
	return path
}

func (r *Root) isDefault(v release.Version) bool {
	if v.IsZero() {
		return false
	}
	preferred, _ := r.tree.Catalog.Default() // One that cannot be read is no evidence.
	return preferred.Exact == v
}

// sign is what one file says. It may give a version and leave the program open.
type sign struct {
	program  Program
	version  release.Version
	evidence Evidence
	file     string
}

// lockForm tells apart the lock files that point to Terraform.
type lockForm int

const (
	// asWritten is a lock file as one program leaves it.
	asWritten lockForm = iota
	// withCopies has OpenTofu's entries beside Terraform's, as migrate leaves it.
	withCopies
	// spelledOut has only providers whose source names Terraform's registry, which OpenTofu locks in the same way.
	spelledOut
)

// signs is all that a root's files say.
type signs struct {
	lastInit, lock, state, plugins, tofuFile, pin, versionFile sign

	lockForm lockForm
	isPinned bool
	// isStateNewer is set if the state was written after the last init.
	isStateNewer bool
}

func (s signs) today() Today {
	decisive := s.decisive()
	today := Today{Program: decisive.program, Pinned: s.isPinned}
	if today.Program == "" {
		return today
	}
	today.Evidence, today.File = decisive.evidence, decisive.file

	stateVersion := s.state.version
	if s.state.program != "" && s.state.program != today.Program {
		stateVersion = release.Version{}
	}
	if today.Program == OpenTofu {
		today.Version = cmp.Or(s.lastInit.version, stateVersion, s.pin.version)
		return today
	}
	// When a root goes back to Terraform, OpenTofu itself writes Terraform's addresses into the state.
	if stateVersion == s.lastInit.version {
		stateVersion = release.Version{}
	}
	today.Version = cmp.Or(s.versionFile.version, stateVersion)
	return today
}

// decisive picks the sign to believe when they disagree. What a program has written, such as state,
// counts for more than what a file asks for, such as a pin.
func (s signs) decisive() sign {
	isTerraformsLock := s.lock.program == Terraform && s.lockForm != spelledOut
	switch {
	case isTerraformsLock && s.isPinned && s.state.program == OpenTofu:
		return s.state // OpenTofu has applied, and the lock file that it wrote was not committed.
	case s.lockForm == withCopies && s.isPinned && s.lastInit.program != "" && s.state.program != Terraform:
		// init -lockfile=readonly leaves Terraform's entries in place. Without a pin, it is the way back:
		// Terraform's init adds an entry for each of OpenTofu's providers that the state names.
		return s.lastInit
	case isTerraformsLock:
		return s.lock // OpenTofu's init removes these entries, so Terraform has run since.
	case s.state.program == Terraform && s.isStateNewer:
		return s.state
	}
	lock := s.lock
	if s.lockForm == spelledOut {
		lock = sign{}
	}
	for _, next := range []sign{s.lastInit, lock, s.state, s.plugins, s.tofuFile, s.lock, s.pin, s.versionFile} {
		if next.program != "" {
			return next
		}
	}
	return sign{}
}

func lockSign(lock lockfile.File, usage lockfile.Usage) (sign, lockForm) {
	terraforms := sign{program: Terraform, evidence: ByLockFile, file: lock.Path}
	switch {
	case !lock.NamesTerraform && !lock.NamesOpenTofu:
		return sign{}, asWritten
	case !lock.NamesOpenTofu && len(lock.Mismatches) > 0 && !slices.ContainsFunc(lock.Mismatches, usage.AtRisk):
		return terraforms, spelledOut
	case !lock.NamesOpenTofu:
		return terraforms, asWritten
	}
	// Beside OpenTofu's own entries, one that has no copy may be for a module that is not downloaded
	// and spells the registry out.
	for _, name := range lock.TerraformProviders {
		hasCopy := !slices.ContainsFunc(lock.Mismatches, func(m lockfile.Mismatch) bool { return m.Provider == name })
		if !usage.Spelled[name] && (hasCopy || usage.Short[name]) {
			return terraforms, withCopies
		}
	}
	return sign{program: OpenTofu, evidence: ByLockFile, file: lock.Path}, asWritten
}

// stateSign goes by the providers' addresses, and then by a version that only one of the programs has had.
func (r *Root) stateSign(path string, usage lockfile.Usage, lastInit release.Version) sign {
	summary, err := r.readState(path)
	found := sign{evidence: ByState, file: path}
	found.version, _ = release.Parse(summary.Version) // There may be no state yet.
	isOpenTofus := func(address string) bool { return strings.HasPrefix(address, lockfile.OpenTofuHost+"/") }
	isTerraforms := func(address string) bool {
		name, isThere := strings.CutPrefix(address, lockfile.TerraformHost+"/")
		return isThere && !usage.Spelled[name]
	}
	switch {
	case errors.Is(err, state.ErrEncrypted) || slices.ContainsFunc(summary.Providers, isOpenTofus):
		found.program = OpenTofu
	case slices.ContainsFunc(summary.Providers, isTerraforms):
		found.program = Terraform
	case found.version.IsZero():
	case found.version == lastInit || isPastTerraformsPatches(found.version):
		found.program = OpenTofu
	case !r.tree.Catalog.IsRelease(found.version):
		found.program = Terraform
	}
	return found
}

// isPastTerraformsPatches reports whether v is past Terraform's last patch of that minor version.
func isPastTerraformsPatches(v release.Version) bool {
	lastPatches := map[string]int{"1.6": 6, "1.7": 5, "1.8": 5, "1.9": 8, "1.10": 5, "1.11": 4, "1.12": 2}
	last, isClosed := lastPatches[v.MinorVersion()]
	return isClosed && v.Patch > last
}

// isNewer reports whether both files exist, and the first was written later.
func isNewer(path, other string) bool {
	first, err := os.Stat(path)
	second, otherErr := os.Stat(other)
	return err == nil && otherErr == nil && first.ModTime().After(second.ModTime())
}
