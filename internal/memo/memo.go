// Package memo remembers what was worked out from files, for as long as they stay the same.
//
// A file counts as unchanged when its size, inode, modification time and change time are. When
// any of them differs, or the file was too fresh for its times to prove anything, its contents
// are compared by hash. So an uncertain case is slower, but never wrong.
//
// An answer that holds a URL with credentials or a query is never saved, and is worked out again in each run.
package memo

import (
	"crypto/sha256"
	"io"
	"maps"
	"os"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tofuw/internal/redact"
	"tofuw/internal/safefile"
	"tofuw/internal/wire"
)

// maxSaved bounds what Save returns. The answers that do not fit are worked out again.
const maxSaved = 15 << 20

// Key is one question about one file.
type Key struct{ Path, Question string }

func (k *Key) compare(other Key) int {
	if order := strings.Compare(k.Path, other.Path); order != 0 {
		return order
	}
	return strings.Compare(k.Question, other.Question)
}

type entry struct {
	Key
	stamp   stamp
	settled bool // A later write cannot leave the stamp as it is.
	sum     string
	answer  string
	// secret is set for an answer that must not outlive this run.
	secret bool
	// foundUnchanged is CheckAhead's result.
	foundUnchanged atomic.Bool
}

func (e *entry) code(c *wire.Coder) {
	wire.String(&e.Path, c)
	wire.String(&e.Question, c)
	e.stamp.code(c)
	wire.Bool(&e.settled, c)
	wire.String(&e.sum, c)
	wire.String(&e.answer, c)
}

// Table holds answers. It is safe for concurrent use.
type Table struct {
	mu sync.Mutex
	// stored is what was opened, sorted by key, which spares a warm run building a map. learned comes before it.
	stored  []entry
	learned map[Key]*entry
	changed bool
	derived int

	hasCheckedAhead, isCheckingAhead atomic.Bool
}

// Open reads a table that Save wrote. Anything else gives an empty table.
func Open(data string) *Table {
	t := &Table{learned: map[Key]*entry{}}
	if !wire.Decode(data, func(c *wire.Coder) { wire.Slice(&t.stored, c, (*entry).code) }) {
		t.stored = nil
	}
	return t
}

// Save encodes the entries that still hold, if anything was learned since Open or the last Save.
func (t *Table) Save() (data string, changed bool) {
	t.StopCheckingAhead()
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.changed {
		return "", false
	}
	t.changed = false
	all := slices.AppendSeq(make([]*entry, 0, len(t.learned)+len(t.stored)), maps.Values(t.learned))
	for i := range t.stored {
		if e := &t.stored[i]; t.learned[e.Key] == nil && e.holds() {
			all = append(all, e)
		}
	}
	slices.SortFunc(all, func(a, b *entry) int { return a.compare(b.Key) })
	room := maxSaved
	all = slices.DeleteFunc(all, func(e *entry) bool {
		const numbers = 100 // More than the stamp, the sum and the lengths take.
		size := len(e.Path) + len(e.Question) + len(e.answer) + numbers
		if e.secret || size > room {
			return true
		}
		room -= size
		return false
	})
	return wire.Encode(func(c *wire.Coder) {
		c.Grow(maxSaved - room)
		wire.Slice(&all, c, func(e **entry, c *wire.Coder) { (*e).code(c) })
	}), true
}

// Derived counts the answers that had to be worked out.
func (t *Table) Derived() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.derived
}

func (t *Table) entry(key Key) *entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.learned[key]; e != nil {
		return e
	}
	i := sort.Search(len(t.stored), func(i int) bool { return t.stored[i].compare(key) >= 0 })
	if i < len(t.stored) && t.stored[i].Key == key {
		return &t.stored[i]
	}
	return nil
}

// Recall returns the answer if one look at the file's stamp proves that it holds.
func (t *Table) Recall(key Key) (string, bool) {
	e := t.entry(key)
	if e == nil || !e.settled {
		return "", false
	}
	return e.answer, t.holds(e)
}

func (e *entry) holds() bool {
	take := stampOf
	if e.Question == listing {
		take = stampOfDirectory
	}
	now, err := take(e.Path)
	return err == nil && now == e.stamp
}

// Answer is Derive for an answer that comes from reading the file as a stream, or only its start.
func (t *Table) Answer(key Key, derive func(contents io.Reader, size int64) (string, error)) (string, error) {
	return t.Derive(key, func(contents *Contents) (string, error) {
		hash := sha256.New()
		stream := &io.LimitedReader{R: contents.reader(), N: contents.Size}
		answer, err := derive(io.TeeReader(stream, hash), contents.Size)
		if stream.N == 0 {
			contents.sum = string(hash.Sum(nil))
		}
		return answer, err
	})
}

// Derive returns the remembered answer, or else what derive makes of the file's contents.
func (t *Table) Derive(key Key, derive func(*Contents) (string, error)) (string, error) {
	if answer, ok := t.Recall(key); ok {
		return answer, nil
	}
	// The stamp comes first, so a write during the read shows as a change next time.
	started := time.Now()
	now, err := stampOf(key.Path)
	if err != nil {
		return "", err
	}
	file, err := safefile.Open(key.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	fresh := &entry{Key: key, stamp: now, settled: now.settledAt(started)}

	contents := &Contents{file: file, Size: now.size}
	if old := t.entry(key); old != nil && old.stamp.size == now.size && old.sum != "" && old.sum == contents.hash() {
		fresh.sum, fresh.answer = old.sum, old.answer
		t.store(fresh, fresh.stamp != old.stamp || fresh.settled != old.settled, 0)
		return fresh.answer, nil
	}
	fresh.answer, err = derive(contents)
	if err != nil {
		return "", err
	}
	fresh.sum = contents.sum
	if !fresh.settled {
		fresh.sum = contents.hash()
	}
	t.store(fresh, true, 1)
	return fresh.answer, nil
}

// Sum returns the hash of the contents that a key's answer came from, or "" if they were not read in full.
func (t *Table) Sum(key Key) string {
	if e := t.entry(key); e != nil {
		return e.sum
	}
	return ""
}

// Combine remembers an answer that depends on several files, for as long as basis, which is made of their sums,
// stays the same. The key names one of the files.
func (t *Table) Combine(key Key, basis []byte, derive func() (string, error)) (string, error) {
	sum := sha256.Sum256(basis)
	if old := t.entry(key); old != nil && old.sum == string(sum[:]) {
		return old.answer, nil
	}
	now, err := stampOf(key.Path)
	if err != nil {
		return "", err
	}
	answer, err := derive()
	if err == nil {
		t.store(&entry{Key: key, stamp: now, sum: string(sum[:]), answer: answer}, true, 1)
	}
	return answer, err
}

func (t *Table) store(e *entry, changed bool, derived int) {
	e.secret = redact.MayHoldSecret(e.answer)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.learned[e.Key] = e
	t.changed = t.changed || changed && !e.secret
	t.derived += derived
}

// Build identifies the running executable, so that no build trusts another's answers.
func Build() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	now, err := stampOf(path)
	return wire.Encode(now.code), err
}
