package planfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// A saved plan is a protobuf message. The protobuf library would slow every start.

// Field is a protobuf field: a number, or else a string or message.
type Field struct {
	Number uint64
	Bytes  []byte
	// Skipped is set if its bytes were not read.
	Skipped bool
}

// The ways in which protobuf lays a field out.
const varint, fixed64, delimited, fixed32 = 0, 1, 2, 5

// EachField reads a message as a stream, since a plan can be far larger than any part of it.
// It skips the bytes of a field that has more than room gives for its number.
func EachField(from io.Reader, room func(number int) uint64, take func(number int, f Field)) error {
	in := bufio.NewReaderSize(from, 256)
	for {
		tag, err := binary.ReadUvarint(in)
		if errors.Is(err, io.EOF) {
			return nil
		}
		number, layout := int(tag>>3), tag&7
		var f Field
		var size uint64
		switch {
		case err != nil:
		case number == 0:
			err = errors.ErrUnsupported
		case layout == varint:
			f.Number, err = binary.ReadUvarint(in)
		case layout == delimited:
			size, err = binary.ReadUvarint(in)
		case layout == fixed64:
			size = 8
		case layout == fixed32:
			size = 4
		default:
			err = errors.ErrUnsupported
		}
		switch {
		case err != nil, layout == varint:
		case size > maxExpanded:
			err = errors.ErrUnsupported
		case layout != delimited || size > room(number):
			f.Skipped = true
			_, err = in.Discard(int(size))
		default:
			f.Bytes = make([]byte, size)
			_, err = io.ReadFull(in, f.Bytes)
		}
		if err != nil {
			return err
		}
		take(number, f)
	}
}
