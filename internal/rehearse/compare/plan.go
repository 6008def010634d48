package compare

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"os"
	"slices"

	"tofuw/internal/release"
)

// Summary is who made a plan, and of what state.
type Summary struct {
	// Version is that of the program which made the plan.
	Version release.Version
	// Resources counts the managed resource instances, and Outputs the root module's outputs, that the state held
	// before anything was refreshed or imported.
	Resources, Outputs int
}

// Plan is the output of show -json. It stays on disk, and memory holds only where each change is.
type Plan struct {
	Summary
	index
	file *os.File
}

// Close lets go of the plan's file.
func (p *Plan) Close() { _ = p.file.Close() }

// change reads what the plan does at an address. Where it does nothing at all, that is the zero change.
func (p *Plan) change(k key) (c change, err error) {
	stored, err := p.stored(k)
	if stored == nil || err != nil {
		return c, err
	}
	if json.Unmarshal(stored, &c) != nil {
		return c, errNotPlan
	}
	return c, nil
}

// stored is that change as JSON, or nil.
func (p *Plan) stored(k key) ([]byte, error) {
	e, found := p.find(k)
	if !found {
		return nil, nil
	}
	stored := make([]byte, e.size)
	_, err := p.file.ReadAt(stored, e.offset)
	return stored, err
}

// index lists the changes of a plan.
type index struct {
	entries []entry
	// size is that of all the changes in their stored form.
	size int64
}

type entry struct {
	key
	// digest is equal for equal changes.
	digest [16]byte
	// offset and size locate the stored form.
	offset         int64
	size           int32
	active, alters bool
}

// add lists a change, and returns its stored form.
func (x *index) add(c change) []byte {
	stored, _ := json.Marshal(c) // It has nothing that JSON lacks. Keys come sorted.
	sum := sha256.Sum256(stored)
	x.entries = append(x.entries, entry{c.Key, [16]byte(sum[:]), x.size, int32(len(stored)), c.Active, c.altersSomething()})
	x.size += int64(len(stored))
	return stored
}

// sort comes after the last add.
func (x *index) sort() {
	slices.SortStableFunc(x.entries, func(a, b entry) int { return a.compare(b.key) })
	x.entries = slices.CompactFunc(x.entries, func(a, b entry) bool { return a.key == b.key }) // An action may be invoked twice.
}

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.Address, other.Address), cmp.Compare(k.Kind, other.Kind))
}

func (x *index) find(k key) (entry, bool) {
	if i, found := slices.BinarySearchFunc(x.entries, k, entry.compare); found {
		return x.entries[i], true
	}
	return entry{}, false
}

func (x *index) has(k key) bool {
	_, found := x.find(k)
	return found
}

// agree is true if two plans have the same change at an address, or only one lists it and does nothing there.
func (x *index) agree(other *index, k key) bool {
	a, inOne := x.find(k)
	b, inOther := other.find(k)
	if inOne && inOther {
		return a.digest == b.digest
	}
	return !a.active && !b.active
}

func (x *index) changes() (n int) {
	for _, e := range x.entries {
		if e.alters {
			n++
		}
	}
	return n
}
