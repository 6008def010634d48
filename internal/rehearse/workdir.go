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

// workdir is a private directory in which one program plans a root.
type workdir struct {
	root    *rootSetup
	opening opening
	run     *Run
	side    side
	program Program
	// dir is the root module's copy, and startDir that of the directory in which the program is started.
	dir, startDir string
	// scratch is for the plan and the program's output. private is the top of the copy of the user's tree.
	scratch, private string
	// files made that copy. It is nil where Terragrunt did.
	files *sandbox.Copy
	// inPlace is set if dir is no copy. Such a workdir only lists workspaces.
	inPlace bool
	// locked is the providers that the program uses, once it is initialised.
	locked sandbox.LockEntries
}

// copyWorkdir copies a root's modules into place, for one program.
func (r *Run) copyWorkdir(ctx context.Context, s *rootSetup, which side, place string) (_ *workdir, err error) {
	at := &workdir{
		root: s, run: r, side: which, program: s.programs[which], scratch: place, private: filepath.Join(place, "copy"),
	}
	at.opening, err = s.open(which, "")
	if err != nil {
		return nil, err
	}
	omitted := []string{s.dataDir, r.folder.Path}
	for _, name := range slices.Concat(localState[:], []string{defaultDataDir, lockfile.Name}, s.pipedVariables()) {
		omitted = append(omitted, filepath.Join(s.module, name))
	}
	// A root may lie in its own data directory, or in the temporary directory of a command of -run.
	omitted = slices.DeleteFunc(omitted, func(path string) bool { return safefile.IsWithin(path, s.module) })
	at.files = &sandbox.Copy{Top: at.private, Omits: func(path string) bool {
		return path == place || slices.ContainsFunc(omitted, func(dir string) bool { return safefile.IsWithin(dir, path) })
	}}
	at.dir, at.startDir = at.files.At(s.module), at.files.At(s.start)
	// The workdir's data directory is emptied, so the way to it must not pass through a link to the real one.
	dataDir := filepath.Join(s.module, at.dataDirName())
	if err := at.files.Build(ctx, s.start, append(slices.Clone(s.modules), dataDir)...); err != nil {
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
func (w *workdir) dataDirName() string {
	if w.inPlace {
		return w.root.dataDir
	}
	if filepath.IsLocal(w.root.dataDirSetting) && filepath.Clean(w.root.dataDirSetting) != "." {
		return w.root.dataDirSetting
	}
	return defaultDataDir
}

func (w *workdir) dataPath(elements ...string) string {
	return filepath.Join(cmdline.Within(w.dir, w.dataDirName()), filepath.Join(elements...))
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

// takeModules starts the workdir with the modules that the directory has, as its next init would.
// OpenTofu keeps those of Terraform's whose source is the same to both, and asks its own registry for the others.
func (w *workdir) takeModules() error {
	if err := errors.Join(privatedir.RemoveAll(w.dataPath()), os.MkdirAll(w.dataPath(), 0o700)); err != nil {
		return err
	}
	manifest := readManifest(w.root.dataDir)
	if len(manifest.Modules) == 0 {
		return nil
	}
	copyErr := sandbox.CopyTree(filepath.Join(w.root.dataDir, "modules"), w.dataPath("modules"))
	if err := errors.Join(copyErr, w.unlinkModules()); err != nil {
		return err
	}
	if w.root.dataDirSetting == "" || w.root.dataDirSetting == w.dataDirName() {
		return nil
	}
	prefix := filepath.ToSlash(filepath.Clean(w.root.dataDirSetting)) + "/"
	for i, module := range manifest.Modules {
		if rest, downloaded := strings.CutPrefix(module.Dir, prefix); downloaded {
			manifest.Modules[i].Dir = w.dataDirName() + "/" + rest
		}
	}
	return sandbox.Store(w.dataPath("modules", "modules.json"), manifest)
}

// unlinkModules copies the modules that init has only linked, as it does one that is named by an absolute path.
func (w *workdir) unlinkModules() error {
	entries, _ := os.ReadDir(w.dataPath("modules"))
	for _, entry := range entries {
		path := w.dataPath("modules", entry.Name())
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
func (w *workdir) copyFoundModules(ctx context.Context) error {
	if w.files == nil {
		return nil
	}
	var found []string
	manifest := readManifest(w.dataPath())
	for i, module := range manifest.Modules {
		dir, err := filepath.EvalSymlinks(cmdline.Within(w.dir, module.Dir))
		if err != nil || safefile.IsWithin(w.private, dir) || w.files.Omits(dir) {
			continue
		}
		relative, _ := filepath.Rel(w.dir, w.files.At(dir))
		found = append(found, dir)
		manifest.Modules[i].Dir = filepath.ToSlash(relative)
	}
	if len(found) == 0 {
		return nil
	}
	return errors.Join(w.files.Build(ctx, w.root.start, found...), sandbox.Store(w.dataPath("modules", "modules.json"), manifest))
}

// takeState copies the local state. A file that Terragrunt has put in its working copy stays, as it does today.
func (w *workdir) takeState() error {
	for _, name := range localState {
		path := filepath.Join(w.dir, name)
		if !safefile.Exists(path) && sandbox.CopyTree(filepath.Join(w.root.home, name), path) != nil {
			return errors.New("the state in " + name + " cannot be read")
		}
	}
	return nil
}
