package compare

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"tofuw/internal/release"
	"tofuw/internal/syntax"
	"tofuw/lockfile"
)

// Saved is what the file that plan -out wrote tells by itself.
// Reading it is far quicker than show, which starts every provider.
type Saved struct {
	// Summary is zero if the file is encrypted or unreadable.
	Summary
	index
	// understood is set if nothing in the plan was new to tofuw, or too large.
	understood bool
	// providers has the locked version of each provider, by its source without the default registry.
	providers map[string]string
	// used has the providers of the changes, by the same names.
	used map[string]bool
}

// ProveSame is true only where Plans would find no difference between what show prints for the two.
// False proves nothing.
//
// show decodes each value by its provider's schema, and adds that schema's sensitivity. So equal values, with
// equal marks, of the same version of a provider are shown alike.
func ProveSame(old, proposed *Saved) (_ Comparison, proved bool) {
	if !old.understood || !proposed.understood {
		return Comparison{}, false
	}
	for _, listing := range []*Saved{old, proposed} {
		for _, e := range listing.entries {
			if !old.agree(&proposed.index, e.key) {
				return Comparison{}, false
			}
		}
	}
	for source := range old.used {
		version := old.providers[source]
		if source != builtInProvider && (version == "" || version != proposed.providers[source]) {
			return Comparison{}, false
		}
	}
	return Comparison{Changes: old.changes()}, true
}

const builtInProvider = "terraform.io/builtin/terraform"

var errUnfamiliar = errors.New("the plan has something that tofuw does not know")

// ReadSaved reads a saved plan of either program. It holds nothing open, and one that cannot be read proves nothing.
func ReadSaved(path string) *Saved {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return &Saved{}
	}
	defer archive.Close()
	read := func(name string, take func(io.Reader) error) error {
		member, err := archive.Open(name)
		if err != nil {
			return err
		}
		defer member.Close()
		return take(member)
	}
	s := &Saved{understood: true, providers: map[string]string{}, used: map[string]bool{}}
	if errors.Join(read("tfplan", s.readPlan), read("tfstate-prev", s.readState)) != nil || s.Version.IsZero() {
		return &Saved{}
	}
	_ = read(lockfile.Name, s.readLocks) // Without it, no provider is known to be the same.
	s.sort()
	return s
}

// The fields of the plan's protobuf messages, which both programs number alike.
const (
	planFormat, planResource, planOutput, planVersion, planCheck = 1, 3, 4, 14, 19

	resourceDeposed, resourceProvider, resourceChange, resourceAddress, resourcePrevious = 7, 8, 9, 13, 14
	outputName, outputValues, outputSensitive                                            = 1, 2, 3
	changeAction, changeValue, changeSensitive, changeImport                             = 1, 2, 4, 5
	checkType, checkAddress, checkStatus, checkInstance                                  = 1, 2, 3, 4
	instanceAddress, instanceStatus, instanceMessage                                     = 1, 2, 3

	knownFormat, checkBlockType = 3, 3
)

func (s *Saved) readPlan(plan io.Reader) error {
	return eachField(plan, func(number int, f field) {
		var err error
		switch number {
		case planVersion:
			s.Version, _ = release.Parse(string(f.Bytes))
		case planResource:
			err = s.resource(f)
		case planOutput:
			err = s.output(f)
		case planCheck:
			err = s.check(f)
		case planFormat:
			s.understood = s.understood && f.Number == knownFormat
		case 2, 5, 6, 13, 15, 16, 17, 18, 21, 22, 25, 26, 28, 29:
			// The inputs, the drift and the plan's own records, none of which Plans reads.
		default:
			err = errUnfamiliar // Among them are an error, deferrals and actions.
		}
		s.understood = s.understood && err == nil
	})
}

func (s *Saved) resource(f field) error {
	m, err := f.message(resourcePrevious)
	if err != nil {
		return err
	}
	r, err := savedChange(m.one(resourceChange))
	r.address, r.deposed = m.text(resourceAddress), m.text(resourceDeposed)
	if r.address == "" { // Before 1.1, Terraform wrote it in parts.
		return errUnfamiliar
	}
	if previous := m.text(resourcePrevious); previous != r.address {
		r.previousAddress = previous
	}
	_, r.provider, _ = strings.Cut(m.text(resourceProvider), `provider["`)
	r.provider, _, _ = strings.Cut(r.provider, `"]`)
	if r.imports() {
		s.Resources-- // The state in the file has it already.
	}
	if !r.counts() {
		return nil
	}
	if err == nil {
		s.used[withoutRegistry(r.provider)] = true
		s.add(r.change())
	}
	return err
}

func (s *Saved) output(f field) error {
	m, err := f.message(outputSensitive)
	if err != nil {
		return err
	}
	o, err := savedChange(m.one(outputValues))
	if err != nil {
		return err
	}
	// Here show goes by this flag alone.
	c := outputChange(m.text(outputName), o.actions, o.before, o.after)
	c.HoldsSecret = m.one(outputSensitive).Number != 0
	s.add(c)
	return nil
}

// savedChange reads the part that resources and outputs share.
func savedChange(f field) (r resource, err error) {
	const last = 8 // The last three are generated code and identities, which Plans does not read.
	m, err := f.message(last)
	r.importing = &value{}
	if len(m[changeImport]) > 0 {
		r.importing = digestOf(m.one(changeImport).Bytes)
	}
	r.actions = savedActions(m.one(changeAction).Number)
	values := m[changeValue]
	if err != nil || r.actions == nil || len(values) == 0 {
		return r, errUnfamiliar
	}
	// A lone value is the object before, after or both, as the actions have it.
	r.before, err = values[0].value()
	if err != nil {
		return r, err
	}
	r.after, err = values[len(values)-1].value()
	if err != nil {
		return r, err
	}
	for _, path := range m[changeSensitive] {
		err = errors.Join(err, r.after.concealPath(path))
	}
	return r, err
}

// savedActions is nil for the numbers to which the programs give different meanings.
func savedActions(number uint64) tfjson.Actions {
	const create, remove = tfjson.ActionCreate, tfjson.ActionDelete
	known := [...]tfjson.Actions{
		{tfjson.ActionNoop}, {create}, {tfjson.ActionRead}, {tfjson.ActionUpdate}, nil, {remove}, {remove, create},
		{create, remove}, {tfjson.ActionForget},
	}
	if number >= uint64(len(known)) {
		return nil
	}
	return known[number]
}

func (s *Saved) check(f field) error {
	m, err := f.message(checkInstance)
	kind := conditionKind
	if m.one(checkType).Number == checkBlockType {
		kind = checkKind
	}
	add := func(address string, status field, problems []field) {
		statuses := [...]tfjson.CheckStatus{tfjson.CheckStatusUnknown, tfjson.CheckStatusPass, tfjson.CheckStatusFail}
		messages := make([]string, len(problems))
		for i, problem := range problems {
			messages[i] = string(problem.Bytes)
		}
		s.add(checkChange(key{address, kind}, statuses[min(status.Number, 2)], messages))
	}
	if len(m[checkInstance]) == 0 {
		add(m.text(checkAddress), m.one(checkStatus), nil)
	}
	for _, f := range m[checkInstance] {
		instance, instanceErr := f.message(instanceMessage)
		add(instance.text(instanceAddress), instance.one(instanceStatus), instance[instanceMessage])
		err = errors.Join(err, instanceErr)
	}
	return err
}

func (s *Saved) readState(state io.Reader) error {
	in := newScanner(state)
	in.each(func(section string) {
		switch section {
		case "resources":
			in.each(func(string) { s.Resources += in.managedInstances(0) })
		case "outputs":
			in.each(func(string) { s.Outputs++; in.skip() })
		default:
			in.skip()
		}
	})
	return in.err
}

func (s *Saved) readLocks(locks io.Reader) error {
	var source bytes.Buffer
	if _, err := source.ReadFrom(io.LimitReader(locks, syntax.MaxSize)); err != nil {
		return err
	}
	entries, fault := lockfile.Parse(source.Bytes())
	if fault.Text != "" {
		return errUnfamiliar
	}
	versions := map[string][]string{}
	for _, entry := range entries {
		provider := withoutRegistry(entry.Address)
		versions[provider] = append(versions[provider], entry.Version)
	}
	for provider, locked := range versions {
		locked = slices.Compact(locked)
		if len(locked) == 1 { // With two, either may have planned.
			s.providers[provider] = locked[0]
		}
	}
	return nil
}
