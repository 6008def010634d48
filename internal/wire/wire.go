// Package wire is the compact encoding of remembered results.
//
// A type lists its fields once, in a function that serves both directions. Decoded strings share
// the input's memory, and nothing uses reflection: gob and JSON would cost a warm run more than
// all its other work.
package wire

import (
	"encoding/binary"
	"iter"
	"slices"
)

// Coder either writes the values it is shown or reads into them.
type Coder struct {
	reading, failed bool
	in              string
	out             []byte
}

// Encode returns what code lists.
func Encode(code func(*Coder)) string {
	var c Coder
	code(&c)
	return c.Written()
}

// Decode fills what code lists from data, and reports whether data held exactly that.
func Decode(data string, code func(*Coder)) bool {
	c := Coder{reading: true, in: data}
	code(&c)
	return !c.failed && c.in == ""
}

// Number codes an integer of any type.
func Number[T ~int | ~int64 | ~uint8 | ~uint16 | ~uint64](value *T, c *Coder) {
	if c.reading {
		*value = T(c.uvarint())
	} else {
		c.out = binary.AppendUvarint(c.out, uint64(*value))
	}
}

func (c *Coder) uvarint() uint64 {
	if c.in != "" && c.in[0] < 0x80 { // Nearly every number is one byte.
		n := c.in[0]
		c.in = c.in[1:]
		return uint64(n)
	}
	n, size := binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)]))
	if size <= 0 {
		c.failed = true
		return 0
	}
	c.in = c.in[size:]
	return n
}

// Bool codes a flag.
func Bool(value *bool, c *Coder) {
	var n uint8
	if *value {
		n = 1
	}
	Number(&n, c)
	*value = n == 1
}

// length codes a count, which damaged input cannot make larger than the input itself.
func (c *Coder) length(n int) int {
	Number(&n, c)
	if c.reading && (n < 0 || n > len(c.in)) {
		c.failed = true
		return 0
	}
	return n
}

// String codes text.
func String[T ~string](value *T, c *Coder) {
	n := c.length(len(*value))
	if c.reading {
		*value, c.in = T(c.in[:n]), c.in[n:]
	} else {
		c.out = append(c.out, *value...)
	}
}

// Slice codes a list, each item through code.
func Slice[S ~[]T, T any](items *S, c *Coder, code func(*T, *Coder)) {
	if n := c.length(len(*items)); c.reading && n > 0 {
		*items = make(S, n)
		clear(*items) // Fresh memory that is read before it is written costs two page faults, not one.
	}
	for i := range *items {
		code(&(*items)[i], c)
	}
}

// Grow makes room for so many more bytes to be written.
func (c *Coder) Grow(size int) { c.out = slices.Grow(c.out, size) }

// Written returns what a zero Coder has been shown so far.
func (c *Coder) Written() string { return string(c.out) }

// Items decodes, one at a time, items that were written one after another. A list that stays encoded
// takes less memory than a slice, and no time until it is read.
func Items[T any](data string, code func(*T, *Coder)) iter.Seq[T] {
	return func(yield func(T) bool) {
		var item T
		c := Coder{reading: true, in: data}
		for c.in != "" {
			code(&item, &c)
			if c.failed || !yield(item) {
				return
			}
		}
	}
}
