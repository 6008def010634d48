package cache

import (
	"encoding/binary"
	"hash/crc32"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"tofuw/internal/safefile"
)

// Shelf is a kind of remembered bytes.
type Shelf string

// The shelves. Results can hold paths and module sources, so only their writer may read them.
const (
	Index   Shelf = "index"
	Results Shelf = "results"
)

// The bounds of each shelf.
const (
	maxBlobs     = 1000
	maxShelfSize = 64 << 20
	maxBlobSize  = maxShelfSize / 4
)

func (c Cache) blobPath(shelf Shelf, name string) string {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	if shelf == Results {
		// In a shared cache, members would otherwise keep replacing results that they cannot read.
		hash.Write([]byte("\x00" + strconv.Itoa(os.Geteuid())))
	}
	return filepath.Join(c.Dir, string(shelf), strconv.FormatUint(hash.Sum64(), 16))
}

// Recall returns what Remember stored under the name and salt, or "".
func (c Cache) Recall(shelf Shelf, name, salt string) string {
	if c.Dir == "" {
		return ""
	}
	stored, err := safefile.Read(c.blobPath(shelf, name), maxBlobSize)
	if err != nil || len(stored) < crc32.Size || binary.BigEndian.Uint32(stored) != crc32.ChecksumIEEE(stored[crc32.Size:]) {
		return ""
	}
	// Nothing else holds the bytes, and a copy would cost a large tree a page fault every four kilobytes.
	text := unsafe.String(unsafe.SliceData(stored), len(stored))
	if data, ours := strings.CutPrefix(text[crc32.Size:], header(name, salt)); ours {
		return data
	}
	return ""
}

// Age says how long ago a name was last stored.
func (c Cache) Age(shelf Shelf, name string) (time.Duration, bool) {
	info, err := os.Stat(c.blobPath(shelf, name))
	if err != nil {
		return 0, false
	}
	return time.Since(info.ModTime()), true
}

func header(name, salt string) string { return name + "\x00" + salt + "\x00" }

// Remember stores data if it can. The write is not atomic: the checksum makes a torn one a miss, at no cost in fsync.
func (c Cache) Remember(shelf Shelf, name, salt, data string) {
	stored := append(make([]byte, crc32.Size), header(name, salt)+data...)
	if c.Dir == "" || len(stored) > maxBlobSize {
		return
	}
	binary.BigEndian.PutUint32(stored, crc32.ChecksumIEEE(stored[crc32.Size:]))
	path, mode := c.blobPath(shelf, name), fs.FileMode(0o600)
	if shelf == Index {
		mode = fileMode
	}
	old, err := os.Lstat(path)
	grows := err != nil || int64(len(stored)) > old.Size()*5/4
	// Removing first never writes through a link, or into another user's file.
	if os.MkdirAll(filepath.Dir(path), dirMode) != nil || os.RemoveAll(path) != nil {
		return
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return
	}
	_, _ = file.Write(stored)
	_ = file.Close()
	if grows {
		c.trim(shelf)
	}
}

// blobs lists a shelf, newest first.
func (c Cache) blobs(shelf Shelf) []fs.FileInfo {
	if c.Dir == "" {
		return nil
	}
	var infos []fs.FileInfo
	entries, _ := os.ReadDir(filepath.Join(c.Dir, string(shelf)))
	for _, entry := range entries {
		// Only what Remember could have written, in case the cache directory is shared with something else.
		if _, err := strconv.ParseUint(entry.Name(), 16, 64); err == nil {
			if info, err := entry.Info(); err == nil {
				infos = append(infos, info)
			}
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return infos
}

func (c Cache) trim(shelf Shelf) {
	var size int64
	for i, info := range c.blobs(shelf) {
		if size += info.Size(); i >= maxBlobs || size > maxShelfSize {
			_ = os.Remove(filepath.Join(c.Dir, string(shelf), info.Name())) // Another process may have been first.
		}
	}
}
