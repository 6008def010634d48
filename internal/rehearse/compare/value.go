package compare

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
)

// value is a part of a plan, with its sensitivity. Its fields are exported so that it can wait on disk as JSON.
type value struct {
	Form      form   `json:"f,omitempty"`
	Sensitive bool   `json:"s,omitempty"`
	Scalar    string `json:"v,omitempty"`
	// Parts is keyed by a member's name, or an element's index.
	Parts map[string]*value `json:"p,omitempty"`
}

type form uint8

const (
	nullForm form = iota
	unknownForm
	objectForm
	listForm
	stringForm
	numberForm
	boolForm
	// digestForm stands for what is only compared whole, such as a string too long to keep.
	digestForm
)

func text(s string) *value { return &value{Form: stringForm, Scalar: s} }

func object(parts map[string]*value) *value { return &value{Form: objectForm, Parts: parts} }

func digestOf(contents []byte) *value {
	sum := sha256.Sum256(contents)
	return &value{Form: digestForm, Scalar: hex.EncodeToString(sum[:])}
}

// at follows a path. Where there is nothing, it returns null.
func (v *value) at(path ...string) *value {
	for _, name := range path {
		v = v.Parts[name]
		if v == nil {
			return &value{}
		}
	}
	return v
}

func (v *value) isTrue() bool { return v.Form == boolForm && v.Scalar == "true" }

// names returns the keys of the parts in order.
func (v *value) names() []string { return slices.Sorted(maps.Keys(v.Parts)) }

// spelled is equal for equal values.
func (v *value) spelled() string {
	encoded, _ := json.Marshal(v) // It has nothing that JSON lacks.
	return string(encoded)
}

func (v *value) spelledElements() []string {
	elements := make([]string, len(v.Parts))
	for i := range elements {
		elements[i] = v.at(strconv.Itoa(i)).spelled()
	}
	return elements
}

// markUnknown fills in what show -json leaves out of a value. marks is true, or has the value's shape.
func (v *value) markUnknown(marks *value) {
	if marks.isTrue() {
		*v = value{Form: unknownForm}
	}
	for name, mark := range marks.Parts {
		if v.Parts != nil && mark.anyTrue() {
			v.Parts[name] = v.at(name)
			v.Parts[name].markUnknown(mark)
		}
	}
}

// markSensitive takes marks of the same kind.
func (v *value) markSensitive(marks *value) {
	if marks.isTrue() {
		v.conceal()
	}
	for name, mark := range marks.Parts {
		v.at(name).markSensitive(mark)
	}
}

// conceal marks the leaves, so that it does not matter at which level a program notes sensitivity.
// Programs disagree on marking what is null or still unknown, and yet end with the same marks once it has a value.
func (v *value) conceal() {
	v.Sensitive = len(v.Parts) == 0 && v.Form != nullForm && v.Form != unknownForm
	for _, part := range v.Parts {
		part.conceal()
	}
}

func (v *value) anyTrue() bool {
	for _, part := range v.Parts {
		if part.anyTrue() {
			return true
		}
	}
	return v.isTrue()
}

// unmark undoes conceal.
func (v *value) unmark() {
	v.Sensitive = false
	for _, part := range v.Parts {
		part.unmark()
	}
}

func (v *value) anyUnknown() bool {
	for _, part := range v.Parts {
		if part.anyUnknown() {
			return true
		}
	}
	return v.Form == unknownForm
}
