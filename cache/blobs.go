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

// Section is a directory of the cache that holds small files, each of which can be made again.
type Section string

// The sections. Results can hold paths and module sources, so only the user who wrote them may read them.
const (
	Index   Section = "index"
	Results Section = "results"
)

// The bounds of each section.
const (
	maxBlobs       = 1000
	maxSectionSize = 64 << 20
	maxBlobSize    = maxSectionSize / 4
)

func (c Cache) blobPath(section Section, name string) string {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	if section == Results {
		// Each user gets a file of their own. Users who share a cache would otherwise keep replacing each other's results.
		hash.Write([]byte("\x00" + strconv.Itoa(os.Geteuid())))
	}
	return filepath.Join(c.Dir, string(section), strconv.FormatUint(hash.Sum64(), 16))
}

// Recall returns what Remember stored under the name and salt, or "".
func (c Cache) Recall(section Section, name, salt string) string {
	if c.Dir == "" {
		return ""
	}
	stored, err := safefile.Read(c.blobPath(section, name), maxBlobSize)
	if err != nil || len(stored) < crc32.Size || binary.BigEndian.Uint32(stored) != crc32.ChecksumIEEE(stored[crc32.Size:]) {
		return ""
	}
	// This avoids a copy, which is slow for the results of a large tree. It is safe because nothing else refers to the bytes.
	text := unsafe.String(unsafe.SliceData(stored), len(stored))
	if data, ours := strings.CutPrefix(text[crc32.Size:], header(name, salt)); ours {
		return data
	}
	return ""
}

// Age says how long ago a name was last stored.
func (c Cache) Age(section Section, name string) (time.Duration, bool) {
	info, err := os.Stat(c.blobPath(section, name))
	if err != nil {
		return 0, false
	}
	return time.Since(info.ModTime()), true
}

func header(name, salt string) string { return name + "\x00" + salt + "\x00" }

// Remember stores data if it can. It skips the cost of an atomic write, because Recall ignores a file whose checksum is wrong.
func (c Cache) Remember(section Section, name, salt, data string) {
	stored := append(make([]byte, crc32.Size), header(name, salt)+data...)
	if c.Dir == "" || len(stored) > maxBlobSize {
		return
	}
	binary.BigEndian.PutUint32(stored, crc32.ChecksumIEEE(stored[crc32.Size:]))
	path, mode := c.blobPath(section, name), fs.FileMode(0o600)
	if section == Index {
		mode = fileMode
	}
	old, err := os.Lstat(path)
	grows := err != nil || int64(len(stored)) > old.Size()*5/4
	// The old file is removed first, so that the write cannot follow a link or go into another user's file.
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
		c.trim(section)
	}
}

// blobs lists a section, newest first.
func (c Cache) blobs(section Section) []fs.FileInfo {
	if c.Dir == "" {
		return nil
	}
	var infos []fs.FileInfo
	entries, _ := os.ReadDir(filepath.Join(c.Dir, string(section)))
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

func (c Cache) trim(section Section) {
	var size int64
	for i, info := range c.blobs(section) {
		size += info.Size()
		if i >= maxBlobs || size > maxSectionSize {
			_ = os.Remove(filepath.Join(c.Dir, string(section), info.Name())) // Another process may have been first.
		}
	}
}
