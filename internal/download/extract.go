package download

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"tofuw/internal/release"
)

const copyBuffer = 1 << 20

// Binary writes a release's verified binary to a file. After an error, the file's contents must not be used.
// Only the one member is read, and no name in the archive ever becomes a path.
func (s *Source) Binary(ctx context.Context, v release.Version, platform release.Platform, binary *os.File) error {
	sums, err := s.checksums(ctx, v)
	if err != nil {
		return err
	}
	member, spool := platform.Executable("tofu"), filepath.Join(filepath.Dir(binary.Name()), "archive.zip")
	defer os.Remove(spool)
	zipped := false
	err = s.archive(ctx, sums, platform, func(name string, body io.Reader) error {
		zipped = strings.HasSuffix(name, ".zip")
		if zipped {
			return save(spool, body) // A zip's directory is at its end.
		}
		return untar(body, member, binary)
	})
	if err != nil || !zipped {
		return err
	}
	return unzip(spool, member, binary)
}

func save(path string, contents io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(overwrite(file, contents), file.Close())
}

// overwrite replaces a file's contents, writing one buffer while the next is being filled.
func overwrite(file *os.File, contents io.Reader) error {
	if err := file.Truncate(0); err != nil {
		return err
	}
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		_, err := io.CopyBuffer(io.NewOffsetWriter(file, 0), reader, make([]byte, copyBuffer))
		_ = reader.CloseWithError(err)
		written <- err
	}()
	buffered := bufio.NewWriterSize(writer, copyBuffer)
	n, err := buffered.ReadFrom(io.LimitReader(contents, maxArchive+1))
	if err == nil {
		err = buffered.Flush()
	}
	_ = writer.Close()
	switch writeErr := <-written; {
	case writeErr != nil:
		return writeErr
	case n > maxArchive:
		return errExpands()
	}
	return err
}

func errExpands() error { return fmt.Errorf("it expands to more than %d MiB", maxArchive>>20) }

func untar(body io.Reader, member string, binary *os.File) error {
	unpacked, err := gzip.NewReader(bufio.NewReaderSize(body, 256<<10))
	if err != nil {
		return err
	}
	bounded := &io.LimitedReader{R: unpacked, N: maxArchive}
	for archive := tar.NewReader(bounded); ; {
		header, err := archive.Next()
		switch {
		case bounded.N == 0 || err == nil && header.Size > bounded.N:
			return errExpands()
		case errors.Is(err, io.EOF):
			return fmt.Errorf("it has no %s", member)
		case err != nil:
			return err
		case header.Typeflag == tar.TypeReg && path.Clean(header.Name) == member:
			return overwrite(binary, archive)
		}
	}
}

func unzip(spool, member string, binary *os.File) error {
	archive, err := zip.OpenReader(spool)
	if err != nil {
		return fmt.Errorf("the release's zip file: %w", err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		if path.Clean(file.Name) == member && file.Mode().IsRegular() {
			contents, err := file.Open()
			if err != nil {
				return err
			}
			return errors.Join(overwrite(binary, contents), contents.Close())
		}
	}
	return fmt.Errorf("the release's zip file has no %s", member)
}
