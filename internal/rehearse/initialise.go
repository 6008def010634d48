package rehearse

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/privatedir"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/safefile"
	"tofuw/internal/state"
	"tofuw/lockfile"
)

// prepared initialises the workdir, checks that its state exists, and then does some work in it.
// The old program starts from the directory's own initialisation, as it does today, and runs init only if that will not do.
func (w *workdir) prepared(ctx context.Context, covered *report.Coverage, work func() error) error {
	if fault := w.root.configs[w.side].fault; fault != nil {
		return fault
	}
	checkThenWork := func(lock sandbox.LockEntries) (err error) {
		if w.side == oldSide {
			*covered, err = w.findState(ctx)
			if err != nil {
				return err
			}
		}
		if err := errors.Join(w.copyFoundModules(ctx), w.writeLock(lock)); err != nil {
			return err
		}
		return work()
	}
	if w.canAdopt() {
		err := w.adopt()
		if err == nil {
			err = checkThenWork(w.locked) // With their hashes, since no init has checked these providers.
		}
		if refusal, refused := errors.AsType[*failure](err); !refused || !refusal.advisesInit {
			return err
		}
	}
	if err := w.init(ctx); err != nil {
		return err
	}
	return checkThenWork(w.locked.WithoutHashes())
}

// canAdopt reports whether the directory's own initialisation may serve as it is.
func (w *workdir) canAdopt() bool {
	return w.side == oldSide && (w.opening.initialised || w.opening.repeats) && len(w.opening.readOnly) == 0 &&
		!w.root.args.upgrades() &&
		safefile.IsDir(filepath.Join(w.root.dataDir, "providers"))
}

// adopt gives the workdir the directory's own initialisation.
// Its providers are only linked, so init must never run on them.
func (w *workdir) adopt() (err error) {
	w.locked, err = sandbox.ParseLockEntries(w.root.locks[w.side])
	if err != nil {
		return err
	}
	// The entries that migrate has copied would make Terraform ask for an init, whose only effect is to drop them.
	maps.DeleteFunc(w.locked, func(address string, _ lockfile.Locked) bool {
		return !safefile.IsDir(filepath.Join(w.root.dataDir, "providers", address))
	})
	if err := w.takeModules(); err != nil {
		return err
	}
	return errors.Join(
		sandbox.Link(filepath.Join(w.root.dataDir, "providers"), w.dataPath("providers")),
		sandbox.CopyTree(filepath.Join(w.root.dataDir, "terraform.tfstate"), w.dataPath("terraform.tfstate")),
		w.takeState(), w.selectWorkspace(), w.writeLock(w.locked.WithoutHashes()),
	)
}

func (w *workdir) writeLock(locked sandbox.LockEntries) error {
	return safefile.Write(filepath.Join(w.dir, lockfile.Name), locked.Text())
}

func (w *workdir) selectWorkspace() error {
	return errors.Join(privatedir.RemoveAll(w.dataPath("environment")),
		os.WriteFile(w.dataPath("environment"), []byte(w.root.workspace), 0o600))
}

// init initialises the workdir afresh. The lock file gets copied entries only if a real init through tofuw would add them.
func (w *workdir) init(ctx context.Context) error {
	own, lock := w.root.configs[w.side], w.root.locks[w.side]
	if w.program.Product == openTofu && w.root.copiesEntries {
		lock, _ = lockfile.WithCopies(lock, own.usage)
	}
	wanted, err := sandbox.ParseLockEntries(lock)
	if err != nil {
		return err
	}
	given, err := w.opening.given.asFlag(filepath.Join(w.scratch, "given.tfbackend"))
	if err := errors.Join(err, w.takeModules(), w.takePlugins()); err != nil {
		return err
	}
	_, foreignHost := w.program.hosts()
	needsNone := !own.usage.Partial && len(wanted)+len(own.usage.Short)+len(own.usage.Spelled) == 0
	providers := sandbox.NewProviders(w.run.folder, foreignHost, w.root.env.Get("TF_CLI_CONFIG_FILE"))
	// There is no -lock=false, since Terraform 0.15.0 to 1.0.9 refuse it.
	// init locks a state only to migrate it, and initBackend prevents that.
	init := step{
		command: cmdline.Init, flags: slices.Concat(w.variables(), w.root.args.init, given, w.opening.readOnly),
		args: []string{"-input=false"},
	}
	w.locked, err = providers.Install(ctx, w.dir, wanted, needsNone, func(env ...string) error {
		init.env = env
		if err := w.initBackend(ctx, init); err != nil {
			return err
		}
		return w.lockPlugins()
	})
	if err == nil && w.opening.repeats && w.side == oldSide {
		err = w.root.lastInit.confirmedBy(config.ReadLastInit(w.dataPath()), own.block, w.opening.given)
	}
	if err != nil {
		return err
	}
	return errors.Join(w.unlinkModules(), w.selectWorkspace(), w.writeLock(w.locked.WithoutHashes()))
}

// initBackend runs init so that it neither migrates state nor opens a workspace that the backend does not list.
func (w *workdir) initBackend(ctx context.Context, init step) error {
	backend := w.root.configs[w.side].backend
	// init would copy local state to a backend that it sets up, so that state is put aside meanwhile.
	aside := filepath.Join(w.scratch, "aside")
	if err := w.takeState(); err != nil {
		return err
	}
	if err := moveState(w.dir, aside); err != nil {
		return err
	}
	if backend != "" && backend != "local" {
		// If the workspace is missing, init may select another and open it, or create the missing one. Either way it first
		// writes its selection to the file "environment". With a directory in that place, it fails before it does harm.
		init.env = append(init.env, "TF_WORKSPACE="+w.root.workspace)
		if err := os.Mkdir(w.dataPath("environment"), 0o700); err != nil {
			return err
		}
		err := w.execute(ctx, init)
		refusal, refused := errors.AsType[*failure](err)
		if refused && refusal.lacksWorkspace && w.root.workspace != state.DefaultWorkspace {
			return missingWorkspace(w.root.workspace)
		}
		return err
	}
	init.env = append(init.env, "TF_WORKSPACE="+state.DefaultWorkspace)
	if backend != "" {
		if err := w.execute(ctx, init); err != nil {
			return err
		}
	}
	if err := moveState(aside, w.dir); err != nil || backend != "" && !w.stateNeedsProviders() {
		return err
	}
	// init also installs the providers that only the state names.
	if err := w.selectWorkspace(); err != nil {
		return err
	}
	if !slices.Contains(localWorkspaces(config.ReadSavedBackend(w.dataPath()), w.dir), w.root.workspace) {
		return missingWorkspace(w.root.workspace)
	}
	init.env = append(init.env, "TF_WORKSPACE="+w.root.workspace)
	return w.execute(ctx, init)
}

// stateNeedsProviders reports whether the first init of a local backend has not seen the state that will be planned.
func (w *workdir) stateNeedsProviders() bool {
	return w.root.workspace != state.DefaultWorkspace || safefile.Exists(filepath.Join(w.dir, localState[0]))
}

func moveState(from, to string) error {
	err := os.MkdirAll(to, 0o700)
	for _, name := range localState {
		if safefile.Exists(filepath.Join(from, name)) {
			err = errors.Join(err, privatedir.RemoveAll(filepath.Join(to, name)),
				os.Rename(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
	return err
}
