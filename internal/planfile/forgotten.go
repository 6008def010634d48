package planfile

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"io"
)

// Fields of the messages that describe a change.
const (
	fieldChanges = 3

	fieldDeposedKey = 7
	fieldChange     = 9
	fieldAddress    = 13

	fieldAction  = 1
	actionForget = 8
)

const maxChange = 64 << 20

// Forgotten lists the instances that a plan removes from the state without destroying them.
// It is for a file that Read has understood.
func Forgotten(path string) ([]string, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	member, err := archive.Open("tfplan")
	if err != nil {
		return nil, err
	}
	defer member.Close()

	var addresses []string
	var tooLarge error
	room := func(number int) uint64 {
		if number == fieldChanges {
			return maxChange
		}
		return 0
	}
	err = EachField(bufio.NewReaderSize(io.LimitReader(member, maxExpanded), 64<<10), room, func(number int, f Field) {
		if number != fieldChanges {
			return
		}
		if f.Skipped {
			tooLarge = errors.New("one of its changes is larger than 64 MB")
		}
		if address, forgets := forgottenBy(f.Bytes); forgets {
			addresses = append(addresses, address)
		}
	})
	return addresses, errors.Join(err, tooLarge)
}

func forgottenBy(change []byte) (address string, forgets bool) {
	if field(field(change, fieldChange).Bytes, fieldAction).Number != actionForget {
		return "", false
	}
	address = string(field(change, fieldAddress).Bytes)
	if len(field(change, fieldDeposedKey).Bytes) > 0 {
		address += " (deposed)"
	}
	return address, true
}

// field finds a field in a message. It is zero if there is none.
func field(message []byte, wanted int) (found Field) {
	room := func(number int) uint64 {
		if number == wanted {
			return uint64(len(message))
		}
		return 0
	}
	_ = EachField(bytes.NewReader(message), room, func(number int, f Field) {
		if number == wanted {
			found = f
		}
	})
	return found
}
