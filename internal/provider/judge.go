package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apparentlymart/go-versions/versions"
	"github.com/apparentlymart/go-versions/versions/constraints"

	"tofuw/internal/cliconfig"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/lockfile"
)

// Need is one provider as one root needs it.
type Need struct {
	Address
	// Constraints is those of all the root's modules. Partial is set if a module that was not seen may add to them.
	Constraints []string
	Partial     bool
	// Implied is set if no module declares the provider.
	Implied bool
	// Locked has no version if init is free to choose.
	Locked lockfile.Entry

	Config  *cliconfig.Config
	Methods []cliconfig.Method

	// trustsCache is set for a release that takes a locked version in the plugin cache for one that still exists.
	trustsCache bool
}

// The releases that install providers differently from those before them.
const (
	readsOCIMirrors release.Spec = "1.10+"
	trustsCache     release.Spec = "1.12+"
)

// under returns the need as it is for a release that has, or lacks, each of those two behaviours.
func (n Need) under(readsOCIMirrors, trustsCache bool) Need {
	if !readsOCIMirrors {
		n.Methods = slices.DeleteFunc(slices.Clone(n.Methods),
			func(m cliconfig.Method) bool { return m.Kind == cliconfig.OCIMirror })
	}
	n.trustsCache = trustsCache && n.Config.PluginCache != ""
	return n
}

// supplyKey is equal for needs that have the same supply, and key for those that have the same outcome.
func (n Need) supplyKey() string {
	parts := []string{fmt.Sprintf("%p", n.Config), n.path()}
	for _, method := range n.Methods {
		parts = append(parts, method.Location, method.NamedAt.File)
	}
	return strings.Join(parts, "\x00")
}

func (n Need) key() string {
	return strings.Join(append([]string{
		n.supplyKey(), fmt.Sprint(n.Partial, n.Implied, n.trustsCache), n.Locked.Version, n.Locked.Hashes,
	}, n.Constraints...), "\x00")
}

// inquiry follows init's steps for one need.
type inquiry struct {
	*Lookups
	Need
	// Without mayAsk, only the answers that are there already count, and ctx is not used.
	mayAsk bool
	ctx    context.Context
	supply
}

func (q *inquiry) outcome() Outcome {
	o := q.install()
	// A list of versions that was fetched for another root may be older than this root's locked version.
	// So a problem counts only if a lookup has succeeded for this very version and these constraints.
	question := fmt.Sprintln(q.path(), q.Locked.Version, q.Constraints)
	_, err := q.answer(question, func() (answer, error) { return answer{}, o.Failure })
	switch {
	case errors.Is(o.Failure, errUnasked), errors.Is(err, errUnasked) && (o.Severity == finding.Error || o.Failure != nil):
		return Outcome{Unasked: true}
	case o.Severity != finding.Error:
	case !q.stale.IsZero():
		o.Severity = finding.Warning
		o.Fix = "This was last checked on " + q.stale.Format(time.DateOnly) + ". Run tofuw status -fetch to check again."
	case q.Config.Overrides(q.path()):
		o.Severity = finding.Warning
		o.Fix = "Only init fails on it, since dev_overrides serves the other commands. " + o.Fix
	}
	return o
}

func (q *inquiry) install() Outcome {
	var wanted constraints.IntersectionSpec
	for _, text := range q.Constraints {
		spec, err := parsed(constraints.ParseRubyStyleMulti, text)
		if err != nil {
			return Outcome{Failure: fmt.Errorf("%q is not a valid version constraint", finding.Shortened(text, 80))}
		}
		wanted = append(wanted, spec...)
	}
	allowed := versions.MeetingConstraints(wanted)
	described := finding.Shortened(strings.Join(q.Constraints, ", "), 80)
	locked, err := parsed(versions.ParseVersion, q.Locked.Version)
	isLocked := err == nil

	q.supply, err = q.supplies.once(q.supplyKey(), q.list)
	available := q.available
	switch {
	case isLocked && !allowed.Has(locked):
		o := refusal(LockOutdated, fmt.Sprintf("%s %s, which does not meet %q", q.Source(), locked, described))
		o.AboutLock = true
		return o
	case isLocked && err == nil && slices.Contains(available, locked):
		return q.judgePackage(locked)
	case isLocked && q.trustsCache && q.Config.Fault == nil:
		if _, isCached := q.cached(locked); !isCached {
			break
		}
		if o := q.judgePackage(locked); o.Severity != finding.Error {
			return o
		}
	}
	switch {
	case err != nil:
		return Outcome{Failure: err}
	case len(available) == 0:
		return q.missing()
	case isLocked:
		o := refusal(VersionMissing, fmt.Sprintf("%s %s %s", q.Source(), locked, q.where()),
			q.nearest(locked, "To move, run tofu init -upgrade with constraints that allow it."), q.terraformsHost())
		o.AboutLock = true
		return o
	}
	meeting := slices.Clone(available).Filter(allowed)
	if len(meeting) == 0 {
		var bound versions.Version
		if len(wanted) > 0 {
			bound, _ = parsed(versions.ParseVersion, wanted[0].Boundary.ConstrainToZero().String())
		}
		return refusal(VersionMissing,
			fmt.Sprintf("a version of %s %s that meets %q", q.Source(), q.where(), cmp.Or(described, ">= 0")),
			q.nearest(bound, "Change the constraints."), q.terraformsHost())
	}
	if q.Partial {
		return Outcome{} // Which version init takes is not known.
	}
	return q.judgePackage(meeting[len(meeting)-1])
}

// parsed calls a parser of the library that OpenTofu uses for versions, which panics on a number past 64 bits.
func parsed[T any](parse func(string) (T, error), text string) (value T, err error) {
	defer func() {
		if recover() != nil {
			err = strconv.ErrRange
		}
	}()
	return parse(text)
}

// judgePackage judges the package of the version that init has chosen.
func (q *inquiry) judgePackage(v versions.Version) Outcome {
	o := q.authenticate(v)
	if o.Problem == NoProblem && o.Failure == nil {
		return o
	}
	// A package in the plugin cache is not downloaded by init, so problems with the download do not count.
	inCache, isCached := q.cached(v)
	if !isCached {
		return o
	}
	if q.Locked.Hashes == "" {
		if q.Config.CacheUnverified && o.Problem == BadSignature {
			return Outcome{}
		}
	} else if cached, err := q.examine(inCache); err == nil && q.isLockedTo(cached) {
		return Outcome{}
	}
	return o
}

func (q *inquiry) authenticate(v versions.Version) Outcome {
	name := q.Source() + " " + v.String()
	const move = "Constrain the provider to it, and run tofu init -upgrade."
	for _, m := range q.sources {
		p, err := q.packageAt(m, v)
		subject := name + " " + q.where(m)
		switch {
		case err != nil:
			return Outcome{Failure: err}
		case !p.Exists:
			continue
		case p.WrongProtocol:
			return refusal(NoPackage, subject+": it speaks neither plugin protocol 5 nor 6", q.nearest(v, move))
		case p.NoProgram:
			return refusal(NoPackage, subject+": it has no file named "+programPrefix+q.Type+"_v"+v.String(),
				"Put the provider's program at the top of the package.")
		case q.refuses(p.Signature):
			return refusal(BadSignature, subject+": "+string(p.Signature),
				"Ask the provider's author to give the registry the right key.", q.terraformsHost())
		}
		return q.compareHashes(m, p, subject)
	}
	return refusal(NoPackage, fmt.Sprintf("%s %s: there is none for %s", name, q.where(), q.platform),
		q.nearest(v, move), q.terraformsHost())
}

func (q *inquiry) isLockedTo(p answer) bool {
	return slices.ContainsFunc(strings.Fields(q.Locked.Hashes), func(hash string) bool {
		return slices.Contains(p.Hashes, hash)
	})
}

// compareHashes needs one locked hash to be the package's. A zh: hash is of the archive, and an h1: hash of the files in it.
// A registry mostly gives only the first kind and a network mirror only the second, so a miss is not always a mismatch.
func (q *inquiry) compareHashes(m cliconfig.Method, p answer, subject string) Outcome {
	locked := strings.Fields(q.Locked.Hashes)
	const files, archive = "h1:", "zh:"
	has := func(hashes []string, kind string) bool {
		return slices.ContainsFunc(hashes, func(hash string) bool { return strings.HasPrefix(hash, kind) })
	}
	if len(locked) == 0 || q.isLockedTo(p) || p.Unpacked && !has(locked, files) {
		return Outcome{}
	}
	filesDiffer := has(p.Hashes, files) || !has(locked, files)
	archiveDiffers := has(p.Hashes, archive) || !has(locked, archive) || p.Unpacked
	// If a locked zh: hash belongs to no platform's archive, the entry is for another build, and so are its h1: hashes.
	foreign := has(p.Hashes, archive) &&
		has(slices.DeleteFunc(locked, func(hash string) bool { return slices.Contains(p.Signed, hash) }), archive)
	o := refusal(HashesDiffer, subject, q.relock(m), q.terraformsHost())
	if !foreign && (!filesDiffer || !archiveDiffers) {
		o = Outcome{Problem: HashesUnknown, Severity: finding.Note, Subject: subject}
	}
	o.AboutLock = true
	return o
}
