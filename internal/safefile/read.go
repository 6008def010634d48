package safefile

import (
	"bytes"
	"errors"
	"hash"
	"io"
	"math"
	"os"
)

var (
	// ErrNotRegular is the answer for a directory, pipe or device.
	ErrNotRegular = errors.New("not a regular file")
	// ErrTooLarge is the answer for a file past the caller's limit.
	ErrTooLarge = errors.New("file too large")
)

// regularSize looks before anything is opened: opening a pipe, even briefly, would disturb whoever writes to it.
func regularSize(path string) (int64, error) {
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() {
		return info.Size(), nil
	}
	cause := ErrNotRegular
	if err != nil {
		cause = errors.Unwrap(err)
	}
	return 0, &os.PathError{Op: "read", Path: path, Err: cause}
}

// Open opens a regular file for reading.
func Open(path string) (*os.File, error) {
	if _, err := regularSize(path); err != nil {
		return nil, err
	}
	return open(path)
}

// Read reads a regular file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	size, err := regularSize(path)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, &os.PathError{Op: "read", Path: path, Err: ErrTooLarge}
	}
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Reading by position leaves the offset alone, which on macOS /dev/stdin shares with a redirected file.
	return ReadAll(io.NewSectionReader(file, 0, limit), size)
}

// ReadAll reads to the end, into a buffer of the expected size.
func ReadAll(contents io.Reader, size int64) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := buffer.ReadFrom(contents)
	return buffer.Bytes(), err
}

// Hash feeds a regular file's contents to h.
func Hash(h hash.Hash, path string) error {
	file, err := Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(h, io.NewSectionReader(file, 0, math.MaxInt64))
	return err
}

// IsFile reports whether path leads to a regular file.
func IsFile(path string) bool {
	_, err := regularSize(path)
	return err == nil
}

// IsDir reports whether path leads to a directory.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Exists reports whether there is anything at path, even a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// CheckDir says why path does not lead to a directory. The error does not repeat the path.
func CheckDir(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	if !info.IsDir() {
		return errors.New("not a directory")
	}
	return nil
}
