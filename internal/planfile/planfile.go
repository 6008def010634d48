// Package planfile finds out which OpenTofu release wrote a saved plan, and for which backend.
package planfile

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// Plan is what a saved plan says about itself.
type Plan struct {
	// Writer is zero if the file is unreadable, encrypted, not a plan, or Terraform's.
	Writer release.Version
	// Destroys is set for a plan made with -destroy.
	Destroys bool

	// backend is the message that Backend decodes.
	backend string
}

// Top-level fields of the plan's protobuf message.
const (
	fieldBackend = 13
	fieldVersion = 14
	fieldMode    = 17
	// Terraform has written these two since 1.8, and OpenTofu has no such fields.
	fieldApplyable = 25
	fieldComplete  = 26

	modeDestroy = 1
)

const maxExpanded = 1 << 30

// Read looks at the file at path.
func Read(path string) Plan {
	file, err := safefile.Open(path)
	if err != nil {
		return Plan{}
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Plan{}
	}
	return read(file, info.Size())
}

func read(file io.ReaderAt, size int64) Plan {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return Plan{}
	}
	member, err := archive.Open("tfplan")
	if err != nil {
		return Plan{}
	}
	defer member.Close()
	plan, terraforms, err := scan(bufio.NewReaderSize(io.LimitReader(member, maxExpanded), 64<<10))
	// The two tools share the numbers 1.6 and 1.7 and the layout; only the embedded lock file differs.
	if err != nil || terraforms || release.Spec("1.6-1.7").Contains(plan.Writer) && lockedByTerraform(archive) {
		plan.Writer = release.Version{}
	}
	return plan
}

// scan walks the top-level fields as a stream, since the message can be far larger than the few bytes wanted.
func scan(message *bufio.Reader) (plan Plan, terraforms bool, err error) {
	for {
		tag, err := binary.ReadUvarint(message)
		if errors.Is(err, io.EOF) {
			return plan, terraforms, nil
		}
		var value, skip uint64
		switch wireType := tag & 7; {
		case err != nil:
		case tag>>3 == 0:
			err = errors.ErrUnsupported
		case wireType == 0:
			value, err = binary.ReadUvarint(message)
		case wireType == 1:
			skip = 8
		case wireType == 2:
			skip, err = binary.ReadUvarint(message)
		case wireType == 5:
			skip = 4
		default:
			err = errors.ErrUnsupported
		}
		if err != nil || skip > maxExpanded {
			return Plan{}, false, errors.Join(err, errors.ErrUnsupported)
		}
		switch tag >> 3 {
		case fieldVersion:
			text, _ := message.Peek(int(min(skip, 64)))
			plan.Writer, _ = release.Parse(string(text))
		case fieldBackend:
			text, _ := message.Peek(int(skip)) // One too large for the buffer is cut short, and so does not decode.
			plan.backend = string(text)
		case fieldMode:
			plan.Destroys = value == modeDestroy
		case fieldApplyable, fieldComplete:
			terraforms = true
		}
		if _, err := message.Discard(int(skip)); err != nil {
			return Plan{}, false, err
		}
	}
}

func lockedByTerraform(archive *zip.Reader) bool {
	member, err := archive.Open(".terraform.lock.hcl")
	if err != nil {
		return false
	}
	defer member.Close()
	text, _ := io.ReadAll(io.LimitReader(member, 1<<20))
	// Each tool heads the file with the name of its own init command.
	return bytes.Contains(text, []byte(`"terraform init"`))
}
