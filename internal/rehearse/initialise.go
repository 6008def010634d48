package rehearse

import (
	"cmp"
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

// prepared initialises the site, checks that its state exists, and then does some work in it.
// The old program starts from the directory's own initialisation, as it does today, and runs init only if that will not do.
func (s *site) prepared(ctx context.Context, covered *report.Coverage, work func() error) error {
	if fault := s.subject.readings[s.side].fault; fault != nil {
		return fault
	}
	surveyThenWork := func(lock sandbox.Pins) (err error) {
		if s.side == oldSide {
			if *covered, err = s.survey(ctx); err != nil {
				return err
			}
		}
		if err := errors.Join(s.copyFoundModules(ctx), s.writeLock(lock)); err != nil {
			return err
		}
		return work()
	}
	if s.canAdopt() {
		err := s.adopt()
		if err == nil {
			err = surveyThenWork(s.pins) // With their hashes, since no init has checked these providers.
		}
		if refusal, refused := errors.AsType[*failure](err); !refused || !refusal.advisesInit {
			return err
		}
	}
	if err := s.init(ctx); err != nil {
		return err
	}
	return surveyThenWork(s.pins.Verified())
}

// canAdopt reports whether the directory's own initialisation may serve as it is.
func (s *site) canAdopt() bool {
	return s.side == oldSide && (s.opening.initialised || s.opening.repeats) && len(s.opening.readOnly) == 0 && !s.subject.args.upgrades() &&
		safefile.IsDir(filepath.Join(s.subject.dataDir, "providers"))
}

// adopt gives the site the directory's own initialisation. Its providers are only linked, so init must never run on them.
func (s *site) adopt() (err error) {
	if s.pins, err = sandbox.ParsePins(s.subject.locks[s.side]); err != nil {
		return err
	}
	// The entries that migrate has copied would make Terraform ask for an init, whose only effect is to drop them.
	maps.DeleteFunc(s.pins, func(address string, _ lockfile.Locked) bool {
		return !safefile.IsDir(filepath.Join(s.subject.dataDir, "providers", address))
	})
	if err := s.takeModules(); err != nil {
		return err
	}
	return errors.Join(
		sandbox.Link(filepath.Join(s.subject.dataDir, "providers"), s.dataPath("providers")),
		sandbox.CopyTree(filepath.Join(s.subject.dataDir, "terraform.tfstate"), s.dataPath("terraform.tfstate")),
		s.takeState(), s.selectWorkspace(), s.writeLock(s.pins.Verified()),
	)
}

func (s *site) writeLock(pins sandbox.Pins) error {
	return safefile.Write(filepath.Join(s.dir, lockfile.Name), pins.Text())
}

func (s *site) selectWorkspace() error {
	return errors.Join(privatedir.RemoveAll(s.dataPath("environment")), os.WriteFile(s.dataPath("environment"), []byte(s.subject.workspace), 0o600))
}

// init initialises the site afresh. The lock file gets copied entries only if a real init through tofuw would add them.
func (s *site) init(ctx context.Context) error {
	own, lock := s.subject.readings[s.side], s.subject.locks[s.side]
	if s.program.Product == openTofu && s.subject.carries {
		lock, _ = lockfile.WithCopies(lock, own.usage)
	}
	wanted, err := sandbox.ParsePins(lock)
	if err != nil {
		return err
	}
	given, err := s.opening.given.asFlag(filepath.Join(s.scratch, "given.tfbackend"))
	if err := errors.Join(err, s.takeModules(), s.takePlugins()); err != nil {
		return err
	}
	_, foreignHost := s.program.hosts()
	needsNone := !own.usage.Partial && len(wanted)+len(own.usage.Short)+len(own.usage.Spelled) == 0
	providers := sandbox.NewProviders(s.run.folder, foreignHost, s.subject.env.Get("TF_CLI_CONFIG_FILE"))
	// There is no -lock=false, since Terraform 0.15.0 to 1.0.9 refuse it.
	// init locks a state only to migrate it, and initBackend prevents that.
	init := step{command: cmdline.Init, flags: slices.Concat(s.variables(), s.subject.args.init, given, s.opening.readOnly), args: []string{"-input=false"}}
	s.pins, err = providers.Install(ctx, s.dir, wanted, needsNone, func(env ...string) error {
		init.env = env
		if err := s.initBackend(ctx, init); err != nil {
			return err
		}
		return s.lockPlugins()
	})
	if err == nil && s.opening.repeats && s.side == oldSide {
		err = s.subject.lastInit.confirmedBy(config.ReadLastInit(s.dataPath()), own.block, s.opening.given)
	}
	if err != nil {
		return err
	}
	return errors.Join(s.unlinkModules(), s.selectWorkspace(), s.writeLock(s.pins.Verified()))
}

// initBackend runs init so that it neither migrates state nor opens a workspace that the backend does not list.
func (s *site) initBackend(ctx context.Context, init step) error {
	backend := s.subject.readings[s.side].backend
	// init would copy local state to a backend that it sets up, so that state is put aside meanwhile.
	aside := filepath.Join(s.scratch, "aside")
	if err := s.takeState(); err != nil {
		return err
	}
	if err := moveState(s.dir, aside); err != nil {
		return err
	}
	if backend != "" && backend != "local" {
		// If the workspace is missing, init may select another and open it, or create the missing one. Either way it first
		// writes its selection to the file "environment". With a directory in that place, it fails before it does harm.
		init.env = append(init.env, "TF_WORKSPACE="+s.subject.workspace)
		if err := os.Mkdir(s.dataPath("environment"), 0o700); err != nil {
			return err
		}
		err := s.execute(ctx, init)
		if refusal, refused := errors.AsType[*failure](err); refused && refusal.lacksWorkspace && s.subject.workspace != state.DefaultWorkspace {
			return missingWorkspace(s.subject.workspace)
		}
		return err
	}
	init.env = append(init.env, "TF_WORKSPACE="+state.DefaultWorkspace)
	if backend != "" {
		if err := s.execute(ctx, init); err != nil {
			return err
		}
	}
	if err := moveState(aside, s.dir); err != nil || backend != "" && !s.stateNeedsProviders() {
		return err
	}
	// init also installs the providers that only the state names.
	if err := s.selectWorkspace(); err != nil || !slices.Contains(localWorkspaces(config.ReadSavedBackend(s.dataPath()), s.dir), s.subject.workspace) {
		return cmp.Or(err, missingWorkspace(s.subject.workspace))
	}
	init.env = append(init.env, "TF_WORKSPACE="+s.subject.workspace)
	return s.execute(ctx, init)
}

// stateNeedsProviders reports whether the first init of a local backend has not seen the state that will be planned.
func (s *site) stateNeedsProviders() bool {
	return s.subject.workspace != state.DefaultWorkspace || safefile.Exists(filepath.Join(s.dir, localState[0]))
}

func moveState(from, to string) error {
	err := os.MkdirAll(to, 0o700)
	for _, name := range localState {
		if safefile.Exists(filepath.Join(from, name)) {
			err = errors.Join(err, privatedir.RemoveAll(filepath.Join(to, name)), os.Rename(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
	return err
}
