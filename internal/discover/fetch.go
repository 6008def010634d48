package discover

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"

	"tofuw/exec"
	"tofuw/internal/catalog"
	"tofuw/internal/config"
	"tofuw/internal/modcache"
	"tofuw/internal/project"
	"tofuw/internal/provider"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// maxRounds bounds how deep remote modules may call remote modules. What lies deeper stays unchecked.
const maxRounds = 20

// fetched gets what the selected roots lack, and returns the roots as they then are.
// Each round can bring modules, or units of a stack, that call for more.
func (s search) fetched(found Found) (Found, error) {
	asked := map[config.Package]bool{}
	for range maxRounds {
		wanted := s.due(found.Selected, asked)
		if len(wanted) == 0 {
			break
		}
		fault := s.fetch(wanted, found.Selected)
		if errors.Is(fault, exec.ErrInterrupted) {
			return found, fault
		}
		if fault != nil { // The roots that need these packages are unchecked, and the others still get their verdicts.
			s.tree.ModuleCache().Abandon(wanted, fault)
		}
		s.tree.Loader().ForgetModuleCache()
		var err error
		found, err = s.open()
		if err != nil {
			return found, err
		}
		if fault != nil {
			break
		}
	}
	return found, s.askForProviders(found.Selected)
}

// due lists the packages that the roots call and that have to be asked for, apart from those that have been in this run.
func (s search) due(roots []*project.Root, asked map[config.Package]bool) []modcache.Wanted {
	var wanted []modcache.Wanted
	index := map[string]int{}
	add := func(calls []config.Remote) {
		for _, call := range calls {
			if asked[call.Package] {
				continue
			}
			i, known := index[call.Package.ID]
			if !known {
				source := call.Source()
				if source.Package == "" {
					continue
				}
				i = len(wanted)
				index[call.Package.ID] = i
				wanted = append(wanted, modcache.Wanted{Source: source})
			}
			asked[call.Package] = true
			wanted[i].Versions = append(wanted[i].Versions, call.Package.Version)
		}
	}
	for _, root := range roots {
		for _, view := range root.Config() {
			add(view.Remote)
		}
	}
	for i := range wanted {
		wanted[i] = s.tree.ModuleCache().Due(wanted[i])
	}
	return slices.DeleteFunc(wanted, func(w modcache.Wanted) bool { return len(w.Versions) == 0 })
}

func (s search) fetch(wanted []modcache.Wanted, roots []*project.Root) error {
	binary, err := s.downloader(slices.ContainsFunc(wanted, func(w modcache.Wanted) bool {
		return strings.HasPrefix(w.Package, "oci://")
	}), roots)
	if err != nil {
		return err
	}
	ctx, stop := exec.Interruptible(context.Background(), os.Interrupt, syscall.SIGHUP)
	defer stop()
	lookups, cli := s.tree.Lookups(), s.tree.CLIConfig()
	err = modcache.Fetcher{
		Modules: s.tree.ModuleCache(), Binary: binary, Variables: s.tree.Variables(), Observer: s.tree.Catalog.Observer,
		Registry: cli.Registry,
		Published: func(ctx context.Context, address string) ([]string, error) {
			return lookups.ModuleVersions(ctx, cli, address)
		},
	}.Fetch(ctx, wanted)
	if ctx.Err() != nil {
		return exec.ErrInterrupted
	}
	return err
}

// downloader returns an OpenTofu to fetch with. If none is installed, it installs one that the roots will need anyway.
func (s search) downloader(needsOCI bool, roots []*project.Root) (string, error) {
	const readsOCI release.Spec = "1.10+"
	c := s.tree.Catalog
	suits := func(v release.Version) bool {
		return c.Settings.Require.Admits(v) && (!needsOCI || readsOCI.Contains(v))
	}
	if binary, found := c.NewestLocalBinary(suits); found {
		return binary, nil
	}
	var newest release.Version
	for _, root := range roots {
		if v, pinned := root.PinnedRelease(); pinned && suits(v) && c.IsRelease(v) {
			newest = slices.MaxFunc([]release.Version{newest, v}, release.Compare)
		}
	}
	if !newest.IsZero() {
		if binary, err := c.Binary(newest); err == nil || errors.Is(err, exec.ErrInterrupted) {
			return binary, err
		}
	}
	choice, err := c.Resolve(resolve.Pin{}, catalog.ToRun)
	if err != nil {
		return "", err
	}
	return c.Binary(choice.Version)
}

// askForProviders asks where OpenTofu would for each provider that the roots need, and remembers the answers.
// It asks all that any release would, since the roots may be judged on any.
func (s search) askForProviders(roots []*project.Root) error {
	ctx, stop := exec.Interruptible(context.Background(), os.Interrupt)
	defer stop()
	s.tree.Lookups().Ask(ctx, func(yield func(provider.Need) bool) {
		for _, root := range roots {
			for _, need := range root.ProviderNeeds() {
				if !yield(need) {
					return
				}
			}
		}
	})
	if ctx.Err() != nil {
		return exec.ErrInterrupted
	}
	return nil
}
