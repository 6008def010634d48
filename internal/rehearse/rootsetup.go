package rehearse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/environ"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/rehearse/standin"
	"tofuw/internal/safefile"
	"tofuw/internal/state"
	"tofuw/internal/syntax"
	"tofuw/lockfile"
)

// rootSetup is a root in one environment: everything that the two programs' plans have in common.
type rootSetup struct {
	env  environ.Variables
	args arguments
	// module has the root module's files. start is where the program is started, which is elsewhere if it is given -chdir.
	module, start string
	// home is where the program runs today, and so where its local state and its data directory are.
	home, dataDir string
	// dataDirSetting is how the program is told of the data directory.
	dataDirSetting string
	workspace      string
	variableFiles  []string
	lastInit       savedInit
	// programs, locks and configs are by side. A .tofu file may give each program its own backend.
	programs [2]Program
	locks    [2][]byte
	configs  [2]sideConfig
	// copiesEntries is set if init through tofuw would add copied entries to the lock file.
	copiesEntries bool
	// reconfigures is set if init is given -reconfigure, and so ignores the settings of the last one.
	reconfigures bool
	// stateExists is set by -state-exists, with which the user says that the default workspace has state.
	stateExists bool
	// modules is the paths by which the root reaches itself and its local modules.
	modules []string
}

// sideConfig is what one program makes of the configuration.
type sideConfig struct {
	backend string
	block   settings
	usage   lockfile.Usage
	// fault is a file that tofuw could not read. Any backend may be in there.
	fault error
}

// side picks one of a rehearsal's two programs.
type side int

const (
	oldSide side = iota
	newSide
)

func viewOf(root *project.Root, p Program) *config.View {
	if p.Product == openTofu {
		return root.View(p.Release())
	}
	return root.Config()[len(root.Config())-1] // It leaves .tofu files out.
}

// setupOf takes from a root all that planning it needs.
func (r *Run) setupOf(open func() *project.Root, programs [2]Program, args arguments) (s *rootSetup, err error) {
	r.reading.Lock()
	defer r.reading.Unlock()
	root := open()
	if root.Config().Empty() {
		return nil, errors.New("the directory has no configuration; add -recursive to rehearse the roots below it")
	}
	s = &rootSetup{
		env: standin.Without(root.Variables()), args: args, programs: programs,
		dataDirSetting: root.Variables().Get("TF_DATA_DIR"),
		copiesEntries:  root.CopiesLockedVersions() && !args.upgrades(), stateExists: r.options.StateExists,
	}
	s.module = safefile.Physical(root.Call.Dir)
	s.start = s.module
	s.runsIn(s.module)
	s.locks[oldSide], err = readLock(s.module)
	if err != nil {
		return nil, err
	}
	s.locks[newSide] = s.locks[oldSide]
	for _, f := range named(args.plan, "var-file") {
		s.variableFiles = append(s.variableFiles, filepath.Base(f.Value))
	}
	for i, p := range programs {
		view := viewOf(root, p)
		s.configs[i] = sideConfig{view.Backend.Type, blockSettings(&view.Backend), lockfile.UsageOf(view), unreadFile(view, p)}
		s.modules = append(s.modules, localModules(view)...)
	}
	if len(named(args.init, "plugin-dir")) == 0 {
		s.args.init = slices.Concat(args.init, savedPluginDirs(s.dataDir))
	}
	return s, nil
}

// runsIn reads what earlier commands have left in the directory where the program runs today.
func (s *rootSetup) runsIn(home string) {
	call := &cmdline.Call{Dir: home}
	s.home, s.dataDir, s.workspace = home, call.DataDir(s.env.Get), state.Workspace(call, s.env.Get)
	s.lastInit = savedInit(config.ReadLastInit(s.dataDir))
}

func readLock(dir string) ([]byte, error) {
	text, err := safefile.Read(filepath.Join(dir, lockfile.Name), syntax.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

func unreadFile(view *config.View, p Program) error {
	for _, file := range view.Root().Files {
		switch name := filepath.Base(file.Path); {
		case file.Fault.Syntax:
			return &failure{
				program: p, command: cmdline.Init,
				errors: []string{fmt.Sprintf("a syntax error (%s:%d)", name, file.Fault.Span.Line)},
			}
		case file.Fault.Text != "":
			return fmt.Errorf("tofuw cannot tell which backend %s names: %s", name, file.Fault.Text)
		}
	}
	return nil
}

// localModules gives each module's path as its call spells it too, since that way may lead through links.
func localModules(view *config.View) (paths []string) {
	for _, module := range view.Modules {
		dir := safefile.Physical(module.Dir)
		if !safefile.IsDir(dir) || module.Role != config.Root && module.Downloaded {
			continue
		}
		paths = append(paths, dir)
		for _, file := range module.Files {
			for _, call := range file.Calls {
				if config.IsLocalSource(string(call.Source)) {
					paths = append(paths, filepath.Join(dir, string(call.Source)))
				}
			}
		}
	}
	return paths
}

func savedPluginDirs(dataDir string) (flags []flag) {
	var dirs []string
	text, _ := safefile.Read(filepath.Join(dataDir, "plugin_path"), syntax.MaxSize)
	_ = json.Unmarshal(text, &dirs) // Most roots have no such file.
	for _, dir := range dirs {
		flags = append(flags, flag{"plugin-dir", dir})
	}
	return flags
}

// repeatInputs replaces each flag's file that can be read only once by a copy.
func (s *rootSetup) repeatInputs(ctx context.Context, inputs *sandbox.Inputs) (err error) {
	s.args.init, s.args.plan = slices.Clone(s.args.init), slices.Clone(s.args.plan)
	for _, flags := range [][]flag{s.args.init, s.args.plan} {
		for i, f := range flags {
			if path := cmdline.Within(s.module, f.Value); f.namesFile() && cmdline.ReadsOnce(path) {
				flags[i].Value, err = inputs.CopyOf(ctx, path)
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// pipedVariables lists the variable files that every program reads unasked, where a secret manager has made them pipes.
func (s *rootSetup) pipedVariables() []string {
	call := &cmdline.Call{Dir: s.module}
	return slices.DeleteFunc(call.AutomaticVariableFiles(), func(name string) bool { return !call.ReadsOnce(name) })
}
