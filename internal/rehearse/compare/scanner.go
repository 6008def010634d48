package compare

import (
	"cmp"
	"errors"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// Strings from longString bytes are kept until one item has maxLongStrings bytes of them. The rest become digests.
	longString, maxLongStrings = 4 << 10, 4 << 20
	// maxItem bounds the JSON of one resource or output, without those.
	maxItem = 16 << 20
)

var errTooLarge = errors.New("too large")

// scanner walks JSON, and keeps only what it is asked for. Its first error stays, and ends every loop.
type scanner struct {
	decoder *jsontext.Decoder
	err     error
	// end is the offset at which the item being read becomes too large, and kept the size of its long strings so far.
	end  int64
	kept int
}

func newScanner(from io.Reader) *scanner {
	return &scanner{decoder: jsontext.NewDecoder(from, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
}

func (s *scanner) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *scanner) text() string {
	token, err := s.decoder.ReadToken()
	s.fail(err)
	if err != nil {
		return ""
	}
	return token.String()
}

func (s *scanner) skip() { s.fail(s.decoder.SkipValue()) }

// each calls part for every member of an object, with its name, or element of an array, with its index. A null has none.
func (s *scanner) each(part func(name string)) {
	open := s.decoder.PeekKind()
	s.text()
	if open != '{' && open != '[' {
		return
	}
	for i := 0; s.err == nil && s.decoder.PeekKind() != '}' && s.decoder.PeekKind() != ']'; i++ {
		if open == '{' {
			part(s.text())
		} else {
			part(strconv.Itoa(i))
		}
	}
	s.text()
}

// item reads the next value whole.
func (s *scanner) item() *value {
	s.end, s.kept = s.decoder.InputOffset()+maxItem, 0
	return s.value()
}

func (s *scanner) value() *value {
	if s.decoder.InputOffset() > s.end {
		s.fail(errTooLarge)
	}
	v := &value{}
	switch s.decoder.PeekKind() {
	case '"':
		return s.string()
	case '{':
		v.Form = objectForm
	case '[':
		v.Form = listForm
	case '0':
		return &value{Form: numberForm, Scalar: s.text()}
	case 't', 'f':
		return &value{Form: boolForm, Scalar: s.text()}
	default:
		s.skip()
		return v
	}
	v.Parts = map[string]*value{}
	s.each(func(name string) { v.Parts[name] = s.value() })
	return v
}

func (s *scanner) string() *value {
	quoted, err := s.decoder.ReadValue()
	s.fail(err)
	contents, _ := jsontext.AppendUnquote(nil, quoted) // Its only complaint would be invalid UTF-8, which it replaces.
	if len(contents) >= longString {
		if s.kept+len(contents) > maxLongStrings {
			s.end += int64(len(quoted))
			return digestOf(contents)
		}
		s.kept += len(contents)
	}
	return text(string(contents))
}
