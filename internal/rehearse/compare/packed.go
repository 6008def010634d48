package compare

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"tofuw/internal/planfile"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// A saved plan is a protobuf message, and the values in it are MessagePack.

// field is a protobuf field, with the ways to read it.
type field planfile.Field

// message has the fields of a protobuf message by their numbers.
type message map[int][]field

func eachField(from io.Reader, take func(number int, f field)) error {
	return planfile.EachField(from, func(int) uint64 { return maxLongStrings }, func(number int, f planfile.Field) {
		take(number, field(f))
	})
}

// message refuses fields past the last that tofuw knows, since show may print them.
func (f field) message(last int) (message, error) {
	m, familiar := message{}, !f.Skipped
	err := eachField(bytes.NewReader(f.Bytes), func(number int, part field) {
		m[number] = append(m[number], part)
		familiar = familiar && number <= last
	})
	if !familiar {
		err = errUnfamiliar
	}
	return m, err
}

// one gives a field that does not repeat. Protobuf leaves out one that is zero.
func (m message) one(number int) field {
	if fields := m[number]; len(fields) > 0 {
		return fields[len(fields)-1]
	}
	return field{}
}

func (m message) text(number int) string { return string(m.one(number).Bytes) }

// value decodes a message that holds one value.
func (f field) value() (*value, error) {
	m, err := f.message(1)
	if err != nil {
		return nil, err
	}
	return unpack(msgpack.NewDecoder(bytes.NewReader(m.one(1).Bytes)))
}

// unpack needs no schema, which go-cty's own decoder does.
func unpack(in *msgpack.Decoder) (*value, error) {
	code, err := in.PeekCode()
	switch {
	case err != nil:
		return nil, err
	case code == msgpcode.Nil:
		return &value{}, in.Skip()
	case msgpcode.IsExt(code): // What it adds, such as a known prefix, is not shown.
		return &value{Form: unknownForm}, in.Skip()
	case msgpcode.IsString(code):
		s, err := in.DecodeString()
		return text(s), err
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		n, err := in.DecodeMapLen()
		v := object(map[string]*value{})
		for i := 0; i < n && err == nil; i++ {
			var name string
			name, err = in.DecodeString()
			if err == nil {
				v.Parts[name], err = unpack(in)
			}
		}
		return v, err
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		return unpackArray(in)
	}
	scalar, err := in.DecodeInterfaceLoose()
	return &value{Form: numberForm, Scalar: fmt.Sprint(scalar)}, err // Or a bool.
}

func unpackArray(in *msgpack.Decoder) (*value, error) {
	n, err := in.DecodeArrayLen()
	if code, _ := in.PeekCode(); n == 2 && msgpcode.IsBin(code) {
		// Where the schema allows any type, the type comes first. Only that tells a long number from a string.
		typeName, typeErr := in.DecodeString()
		v, err := unpack(in)
		err = errors.Join(typeErr, err)
		if err == nil && v.Form != nullForm && v.Form != unknownForm {
			v.Scalar = typeName + v.Scalar
		}
		return v, err
	}
	v := &value{Form: listForm, Parts: map[string]*value{}}
	for i := 0; i < n && err == nil; i++ {
		v.Parts[strconv.Itoa(i)], err = unpack(in)
	}
	return v, err
}

// concealPath marks the part that a saved path leads to.
func (v *value) concealPath(path field) error {
	const pathStep, stepName, stepKey = 1, 1, 2
	steps, err := path.message(pathStep)
	if err != nil {
		return err
	}
	for _, f := range steps[pathStep] {
		if v.Form == nullForm || v.Form == unknownForm {
			return nil
		}
		step, err := f.message(stepKey)
		name := text(step.text(stepName))
		if err == nil && len(step[stepKey]) > 0 {
			name, err = step.one(stepKey).value()
		}
		if err != nil || len(name.Parts) > 0 || v.Parts[name.Scalar] == nil {
			return errUnfamiliar
		}
		v = v.Parts[name.Scalar]
	}
	v.conceal()
	return nil
}
