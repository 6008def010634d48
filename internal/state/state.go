// Package state finds the resources that state marks as kept. It reads state as a stream, and retains nothing but addresses.
package state

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"tofuw/internal/memo"
)

// ErrEncrypted means that only OpenTofu can read the state.
var ErrEncrypted = errors.New("the state is encrypted")

// errNotState replaces the JSON decoder's errors, which can quote the input.
var errNotState = errors.New("not a state file")

// Kept lists the resources that have an instance with "skip_destroy": true.
// An attribute of that name, which some providers have, is not the mark.
func Kept(state io.Reader) ([]string, error) {
	var kept []string
	encrypted := false
	r := reader{json.NewDecoder(state)}
	err := r.object(func(key string) error {
		encrypted = encrypted || key == "encryption_version"
		if key != "resources" {
			return r.skip()
		}
		return r.array(func() error {
			address, marked, err := r.resource()
			if marked {
				kept = append(kept, address)
			}
			return err
		})
	})
	switch {
	case err != nil:
		return kept, errNotState
	case encrypted:
		return nil, ErrEncrypted
	}
	return kept, nil
}

// KeptInOutput is Kept for what state pull prints. From 1.12 a warning may come before the state, and there may be no state yet.
func KeptInOutput(stdout io.Reader) ([]string, error) {
	lines := bufio.NewReader(stdout)
	for {
		switch first, _ := lines.Peek(1); string(first) {
		case "":
			return nil, nil
		case "{":
			return Kept(lines)
		case "\x1b":
			_, _ = lines.ReadSlice('m') // A colour code, which may stand on the state's own line.
		default:
			_, _ = lines.ReadSlice('\n')
		}
	}
}

type reader struct{ *json.Decoder }

func (r reader) resource() (address string, marked bool, err error) {
	var module, resourceType, name string
	err = r.object(func(key string) error {
		switch key {
		case "module":
			return r.Decode(&module)
		case "type":
			return r.Decode(&resourceType)
		case "name":
			return r.Decode(&name)
		case "instances":
			return r.array(func() error {
				var instance struct {
					SkipDestroy bool `json:"skip_destroy"`
				}
				err := r.Decode(&instance)
				marked = marked || instance.SkipDestroy
				return err
			})
		}
		return r.skip()
	})
	return strings.TrimPrefix(module+"."+resourceType+"."+name, "."), marked, err
}

// items calls each until the value that starts with open ends. A null has no items.
func (r reader) items(open json.Delim, each func() error) error {
	token, err := r.Token()
	if err != nil || token == nil {
		return err
	}
	if token != open {
		return errNotState
	}
	for r.More() {
		if err := each(); err != nil {
			return err
		}
	}
	_, err = r.Token()
	return err
}

func (r reader) array(each func() error) error { return r.items('[', each) }

func (r reader) object(each func(key string) error) error {
	return r.items('{', func() error {
		token, err := r.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		return each(key)
	})
}

type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

func (r reader) skip() error { return r.Decode(&skipped{}) }

// KeptInFile is Kept for a local file, remembered until the file changes.
func KeptInFile(table *memo.Table, path string) ([]string, error) {
	const encrypted = "?"
	answer, err := table.Answer(memo.Key{Path: path, Question: "kept"}, func(contents io.Reader, _ int64) (string, error) {
		kept, err := Kept(contents)
		if errors.Is(err, ErrEncrypted) {
			return encrypted, nil
		}
		return strings.Join(kept, "\n"), nil // Damaged state is OpenTofu's to report.
	})
	if answer == encrypted {
		return nil, ErrEncrypted
	}
	return strings.FieldsFunc(answer, func(r rune) bool { return r == '\n' }), err
}
