package rehearse

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/privatedir"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
	"tofuw/lockfile"
)

const defaultDataDir = ".terraform"

// localState is where a root with no backend keeps its state.
var localState = [...]string{"terraform.tfstate", "terraform.tfstate.d"}

// site is a private directory in which one program plans a subject.
type site struct {
	subject *subject
	opening opening
	run     *Run
	side    side
	program Program
	// dir is the root module's copy, and startDir that of the directory in which the program is started.
	dir, startDir string
	// scratch is for the plan and the program's output. private is the top of the copy of the user's tree.
	scratch, private string
	// files made that copy. It is nil where Terragrunt did.
	likeness *sandbox.Copy
	// inPlace is set if dir is no copy. Such a site only lists workspaces.
	inPlace bool
	// pins is the providers that the program uses, once it is initialised.
	pins sandbox.Pins
}

// copySite copies a subject's modules into place, for one program.
func (r *Run) copySite(ctx context.Context, s *subject, which side, place string) (_ *site, err error) {
	at := &site{subject: s, run: r, side: which, program: s.programs[which], scratch: place, private: filepath.Join(place, "copy")}
	if at.opening, err = s.open(which, ""); err != nil {
		return nil, err
	}
	omitted := []string{s.dataDir, r.folder.Path}
	for _, name := range slices.Concat(localState[:], []string{defaultDataDir, lockfile.Name}, s.pipedVariables()) {
		omitted = append(omitted, filepath.Join(s.module, name))
	}
	// A root may lie in its own data directory, or in the temporary directory of a command of -run.
	omitted = slices.DeleteFunc(omitted, func(path string) bool { return safefile.IsWithin(path, s.module) })
	at.likeness = &sandbox.Copy{Top: at.private, Omits: func(path string) bool {
		return path == place || slices.ContainsFunc(omitted, func(dir string) bool { return safefile.IsWithin(dir, path) })
	}}
	at.dir, at.startDir = at.likeness.At(s.module), at.likeness.At(s.start)
	// The site's data directory is emptied, so the way to it must not pass through a link to the real one.
	dataDir := filepath.Join(s.module, at.dataDirName())
	if err := at.likeness.Build(ctx, s.start, append(slices.Clone(s.modules), dataDir)...); err != nil {
		return nil, err
	}
	for _, name := range s.pipedVariables() {
		copied, err := r.inputs.CopyOf(ctx, filepath.Join(s.module, name))
		if err != nil {
			return nil, err
		}
		if err := sandbox.CopyTree(copied, filepath.Join(at.dir, name)); err != nil {
			return nil, err
		}
	}
	return at, nil
}

// dataDirName keeps the user's name for the data directory if it can, since the paths of downloaded modules start with it.
func (s *site) dataDirName() string {
	if s.inPlace {
		return s.subject.dataDir
	}
	if filepath.IsLocal(s.subject.dataDirSetting) && filepath.Clean(s.subject.dataDirSetting) != "." {
		return s.subject.dataDirSetting
	}
	return defaultDataDir
}

func (s *site) dataPath(elements ...string) string {
	return filepath.Join(cmdline.Within(s.dir, s.dataDirName()), filepath.Join(elements...))
}

// moduleManifest is modules.json, in which init lists the modules that it has installed.
type moduleManifest struct {
	Modules []struct{ Key, Source, Version, Dir string }
}

func readManifest(dataDir string) (manifest moduleManifest) {
	text, _ := safefile.Read(filepath.Join(dataDir, "modules", "modules.json"), syntax.MaxSize)
	_ = json.Unmarshal(text, &manifest) // Without one, init downloads every module.
	return manifest
}

// takeModules starts the site with the modules that the directory has, as its next init would.
// OpenTofu keeps those of Terraform's whose source is the same to both, and asks its own registry for the others.
func (s *site) takeModules() error {
	if err := errors.Join(privatedir.RemoveAll(s.dataPath()), os.MkdirAll(s.dataPath(), 0o700)); err != nil {
		return err
	}
	manifest := readManifest(s.subject.dataDir)
	if len(manifest.Modules) == 0 {
		return nil
	}
	if err := errors.Join(sandbox.CopyTree(filepath.Join(s.subject.dataDir, "modules"), s.dataPath("modules")), s.unlinkModules()); err != nil {
		return err
	}
	if s.subject.dataDirSetting == "" || s.subject.dataDirSetting == s.dataDirName() {
		return nil
	}
	for i, module := range manifest.Modules {
		if rest, downloaded := strings.CutPrefix(module.Dir, filepath.ToSlash(filepath.Clean(s.subject.dataDirSetting))+"/"); downloaded {
			manifest.Modules[i].Dir = s.dataDirName() + "/" + rest
		}
	}
	return sandbox.Store(s.dataPath("modules", "modules.json"), manifest)
}

// unlinkModules copies the modules that init has only linked, as it does one that is named by an absolute path.
func (s *site) unlinkModules() error {
	entries, _ := os.ReadDir(s.dataPath("modules"))
	for _, entry := range entries {
		path := s.dataPath("modules", entry.Name())
		if target, err := filepath.EvalSymlinks(path); err == nil && entry.Type() == fs.ModeSymlink {
			if err := errors.Join(os.Remove(path), sandbox.CopyTree(target, path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyFoundModules copies the local modules that only init has found, such as one that a variable chooses.
// init notes a module that it reaches through a link by its real path, so the manifest is then led back to the copy.
func (s *site) copyFoundModules(ctx context.Context) error {
	if s.likeness == nil {
		return nil
	}
	var found []string
	manifest := readManifest(s.dataPath())
	for i, module := range manifest.Modules {
		dir, err := filepath.EvalSymlinks(cmdline.Within(s.dir, module.Dir))
		if err != nil || safefile.IsWithin(s.private, dir) || s.likeness.Omits(dir) {
			continue
		}
		relative, _ := filepath.Rel(s.dir, s.likeness.At(dir))
		found, manifest.Modules[i].Dir = append(found, dir), filepath.ToSlash(relative)
	}
	if len(found) == 0 {
		return nil
	}
	return errors.Join(s.likeness.Build(ctx, s.subject.start, found...), sandbox.Store(s.dataPath("modules", "modules.json"), manifest))
}

// takeState copies the local state. A file that Terragrunt has put in its working copy stays, as it does today.
func (s *site) takeState() error {
	for _, name := range localState {
		if path := filepath.Join(s.dir, name); !safefile.Exists(path) && sandbox.CopyTree(filepath.Join(s.subject.home, name), path) != nil {
			return errors.New("the state in " + name + " cannot be read")
		}
	}
	return nil
}
