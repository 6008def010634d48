// Package memo remembers what was worked out from files, for as long as they stay the same.
//
// A file counts as unchanged when its size, inode, modification time and change time are. When
// any of them differs, or the file was too fresh for its times to prove anything, its contents
// are compared by hash. Doubt costs time, never correctness.
//
// An answer that holds a URL with credentials or a query is never saved, and is worked out again in each run.
package memo

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"tofuw/internal/safefile"
	"tofuw/internal/wire"
)

// maxSaved bounds what Save returns. The answers that do not fit are worked out again.
const maxSaved = 15 << 20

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
	// secret is set for an answer that must not outlive this run.
	secret bool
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
	room := maxSaved
	for _, e := range t.entries {
		const numbers = 100 // More than the stamp, the sum and the lengths take.
		if size := len(e.Path) + len(e.Question) + len(e.answer) + numbers; size <= room && !e.secret && (e.confirmed || e.holds()) {
			current, room = append(current, *e), room-size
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

// Contents is an open file. It is read by position, so even a name for an inherited descriptor,
// such as /dev/stdin, leaves that descriptor's offset where it was.
type Contents struct {
	file io.ReaderAt
	Size int64
	sum  string
}

func (c *Contents) reader() io.Reader { return io.NewSectionReader(c.file, 0, c.Size) }

// Bytes reads the whole file, and returns its hash too.
func (c *Contents) Bytes() (data []byte, sum string, err error) {
	data = make([]byte, c.Size)
	n, err := io.ReadFull(c.reader(), data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // It has shrunk, which its stamp will show next time.
	}
	hash := sha256.Sum256(data[:n])
	c.sum = string(hash[:])
	return data[:n], c.sum, err
}

func (c *Contents) hash() string {
	if c.sum == "" {
		hash := sha256.New()
		if _, err := io.Copy(hash, c.reader()); err == nil {
			c.sum = string(hash.Sum(nil))
		}
	}
	return c.sum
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
	fresh := &entry{Key: key, stamp: now, settled: now.settledAt(started), confirmed: true}

	contents := &Contents{file: file, Size: now.size}
	if old := t.entry(key); old != nil && old.stamp.size == now.size && old.sum != "" && old.sum == contents.hash() {
		fresh.sum, fresh.answer = old.sum, old.answer
		t.store(fresh, fresh.stamp != old.stamp || fresh.settled != old.settled, 0)
		return fresh.answer, nil
	}
	if fresh.answer, err = derive(contents); err != nil {
		return "", err
	}
	if fresh.sum = contents.sum; !fresh.settled {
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
		t.store(&entry{Key: key, stamp: now, sum: string(sum[:]), answer: answer, confirmed: true}, true, 1)
	}
	return answer, err
}

func (t *Table) store(e *entry, changed bool, derived int) {
	e.secret = holdsURLSecret(e.answer)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries[e.Key] = e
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
