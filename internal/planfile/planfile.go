// Package planfile finds out which OpenTofu release wrote a saved plan, for which backend, and what it forgets.
package planfile

import (
	"archive/zip"
	"bufio"
	"bytes"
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

const maxExpanded, maxField = 1 << 30, 64 << 10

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

// scan reads the few top-level fields that say who wrote the plan, and for which backend.
func scan(message io.Reader) (plan Plan, terraforms bool, err error) {
	room := func(number int) uint64 {
		if number == fieldVersion || number == fieldBackend {
			return maxField
		}
		return 0
	}
	err = EachField(message, room, func(number int, f Field) {
		switch number {
		case fieldVersion:
			plan.Writer, _ = release.Parse(string(f.Bytes))
		case fieldBackend:
			plan.backend = string(f.Bytes)
		case fieldMode:
			plan.Destroys = f.Number == modeDestroy
		case fieldApplyable, fieldComplete:
			terraforms = true
		}
	})
	if err != nil {
		return Plan{}, false, err
	}
	return plan, terraforms, nil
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
