// Package memo remembers what was worked out from files, for as long as they stay the same.
//
// A file counts as unchanged when its size, inode, modification time and change time are. When
// any of them differs, or the file was too fresh for its times to prove anything, its contents
// are compared by hash. Doubt costs time, never correctness.
package memo

import (
	"crypto/sha256"
	"io"
	"os"
	"sync"
	"time"

	"tofuw/internal/safefile"
	"tofuw/internal/wire"
)

// Key is one question about one file.
type Key struct{ Path, Question string }

type entry struct {
	Key
	stamp   stamp
	settled bool // A later write cannot leave the stamp as it is.
	sum     string
	answer  string
	// confirmed is set once this run has seen that the file is as the entry says. It is not stored.
	confirmed bool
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
	mu      sync.Mutex
	entries map[Key]*entry
	changed bool
	derived int
}

// Open reads a table that Save wrote. Anything else gives an empty table.
func Open(data string) *Table {
	var stored []entry
	if !wire.Decode(data, func(c *wire.Coder) { wire.Slice(&stored, c, (*entry).code) }) {
		stored = nil
	}
	t := &Table{entries: make(map[Key]*entry, len(stored))}
	for i := range stored {
		t.entries[stored[i].Key] = &stored[i]
	}
	return t
}

// Save encodes the entries that still hold, if anything was learned since Open or the last Save.
func (t *Table) Save() (data string, changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.changed {
		return "", false
	}
	t.changed = false
	var current []entry
	for _, e := range t.entries {
		if e.confirmed || e.holds() {
			current = append(current, *e)
		}
	}
	return wire.Encode(func(c *wire.Coder) { wire.Slice(&current, c, (*entry).code) }), true
}

// Len counts the answers.
func (t *Table) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.entries)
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
	return t.entries[key]
}

// Recall returns the answer if one look at the file's stamp proves that it holds.
func (t *Table) Recall(key Key) (string, bool) {
	e := t.entry(key)
	if e == nil || !e.settled {
		return "", false
	}
	return e.answer, e.holds()
}

func (e *entry) holds() bool {
	now, err := stampOf(e.Path)
	return err == nil && now == e.stamp
}

// Answer returns the remembered answer, or else what derive makes of the file's contents.
func (t *Table) Answer(key Key, derive func(contents io.Reader, size int64) (string, error)) (string, error) {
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
	fresh := &entry{Key: key, stamp: now, settled: now.settledAt(started), confirmed: true}

	hash := sha256.New()
	if old := t.entry(key); old != nil && old.stamp.size == now.size {
		if _, err := io.Copy(hash, io.NewSectionReader(file, 0, now.size)); err == nil && string(hash.Sum(nil)) == old.sum {
			fresh.sum, fresh.answer = old.sum, old.answer
			t.store(fresh, fresh.stamp != old.stamp || fresh.settled != old.settled, 0)
			return fresh.answer, nil
		}
		hash.Reset()
	}
	if fresh.answer, err = derive(io.TeeReader(file, hash), now.size); err != nil {
		return "", err
	}
	if !fresh.settled {
		if _, err := io.Copy(hash, file); err != nil {
			return "", err
		}
	}
	fresh.sum = string(hash.Sum(nil))
	t.store(fresh, true, 1)
	return fresh.answer, nil
}

func (t *Table) store(e *entry, changed bool, derived int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries[e.Key] = e
	t.changed = t.changed || changed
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
