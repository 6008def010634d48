package compare

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// texts is a string, or a piece of one, in the three plans. A difference in the new program's is "excused", as noise,
// if it differs only where the old program's own two plans differ.
type texts trio[string]

// chance is the length from which two random texts do not agree by chance.
const chance = 4

// isNoise reports whether a string or number differs only in what varies anyway. A digest is never noise.
func isNoise(f form, t texts) bool {
	return f == stringForm && t.excused() || f == numberForm && t.settle(texts.number)
}

// settle answers whether a difference is noise. If all three texts differ, it asks closer, which looks at their parts.
func (t texts) settle(closer func(texts) bool) bool {
	return t.to == t.from || t.to == t.second || t.from != t.second && closer(t)
}

// excused reports whether a difference is noise. It compares a JSON document value by value, and other text
// by lines, then words, then numbers.
func (t texts) excused() bool {
	return t.settle(func(t texts) bool {
		documents := (trio[*value]{document(t.from), document(t.to), document(t.second)})
		if documents.from != nil && documents.to != nil && documents.second != nil {
			var w walk
			w.values([]string{"JSON"}, documents)
			return len(w.paths) == 0
		}
		return t.split(func(r rune) bool { return r == '\n' }).excused(texts.line)
	})
}

// document is nil unless s is a JSON object or array.
func document(s string) *value {
	start := strings.TrimSpace(s)
	if !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") || !jsontext.Value(s).IsValid() {
		return nil
	}
	in := newScanner(strings.NewReader(s))
	if v := in.item(); in.err == nil {
		return v
	}
	return nil
}

// joints is what holds the fields of a date, a UUID or a name together as one word.
const joints = "-_.:"

// padding ends a word in base64. It comes and goes with the length of what was encoded.
var padding = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w+/]{8})==?($|[^\w+/=])`) })

func (t texts) line() bool {
	for _, line := range []*string{&t.from, &t.to, &t.second} {
		*line = padding().ReplaceAllString(*line, "$1$2")
	}
	return t.split(func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(joints+"+/", r)
	}).excused(texts.word)
}

func (t texts) word() bool {
	if from, second := decoded(t.from), decoded(t.second); from != "" && second != "" {
		to := decoded(t.to)
		return to != "" && max(len(from), len(to), len(second)) <= maxLongStrings && texts{from, to, second}.excused()
	}
	if numbers := t.split(isNotDigit); sameShape(numbers.from, numbers.second) {
		return numbers.clockExcused()
	}
	// What is left is random, such as a hash. One with capitals may be base64, in which - and _ are ordinary digits.
	fields := t.split(func(r rune) bool { return strings.ContainsRune(joints, r) })
	if len(fields.to) != len(fields.from) && strings.ContainsFunc(t.from+t.second, unicode.IsUpper) {
		return fields.keepSteady()
	}
	return len(fields.from)+len(fields.to)+len(fields.second) == 3 || fields.excused(texts.word)
}

func isNotDigit(r rune) bool { return r < '0' || r > '9' }

// decoded reads text that is in base64 without its padding, and perhaps compressed, as user data often is.
// It is empty for any other word.
func decoded(word string) string {
	raw, err := base64.RawStdEncoding.DecodeString(word)
	if unzipped, zipErr := gzip.NewReader(bytes.NewReader(raw)); err == nil && zipErr == nil {
		raw, _ = io.ReadAll(io.LimitReader(unzipped, maxLongStrings+1)) // The first line of a wrapped text gives what it has.
		return string(raw)
	}
	isControl := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	if err != nil || len(raw) < chance || !strings.ContainsFunc(word, isNotDigit) || !utf8.Valid(raw) ||
		bytes.ContainsFunc(raw, isControl) {
		return ""
	}
	return string(raw)
}

// number requires the new program to have the leading digits that did not vary, such as the date in 20260131235959.
func (t texts) number() bool {
	n := 0
	for n < min(len(t.from), len(t.second)) && t.from[n] == t.second[n] {
		n++
	}
	return n < chance || strings.HasPrefix(t.to, t.from[:n])
}

// pieces is texts that were split. The pieces at odd places are the delimiters.
type pieces trio[[]string]

func (t texts) split(isDelimiter func(rune) bool) pieces {
	split := func(s string) (runs []string) {
		start := 0
		for i, r := range s {
			if isDelimiter(r) != (len(runs)%2 == 1) {
				runs = append(runs, s[start:i])
				start = i
			}
		}
		return append(runs, s[start:])
	}
	return pieces{split(t.from), split(t.to), split(t.second)}
}

func (p pieces) at(i int) texts { return texts{p.from[i], p.to[i], p.second[i]} }

func sameShape(a, b []string) bool {
	for i := 1; i < min(len(a), len(b)); i += 2 {
		if a[i] != b[i] {
			return false
		}
	}
	return len(a) == len(b)
}

// excused compares piece by piece, unless even the delimiters vary.
func (p pieces) excused(closer func(texts) bool) bool {
	if !sameShape(p.from, p.second) {
		return p.keepSteady()
	}
	if !sameShape(p.from, p.to) {
		return false
	}
	for i := range p.from {
		if !p.at(i).settle(closer) {
			return false
		}
	}
	return true
}

// clockExcused compares the numbers in a word. If the minutes of a time vary, the seconds may vary too,
// even if the old program's two plans happen to agree on them.
func (p pieces) clockExcused() bool {
	if !sameShape(p.from, p.to) {
		return false
	}
	for i := 0; i < len(p.from); i += 2 {
		seconds := i > 2 && p.from[i-3] == ":" && p.from[i-1] == ":" && len(p.to[i]) == 2 && p.from[i-2] != p.second[i-2]
		if !seconds && !p.at(i).settle(texts.number) {
			return false
		}
	}
	return true
}

// keepSteady is for pieces that cannot be lined up. The new program must have those that the old one's two plans
// share at either end, and those in between that are too long to be shared by chance.
func (p pieces) keepSteady() bool {
	for range 2 {
		for len(p.from) > 0 && len(p.second) > 0 && p.from[0] == p.second[0] {
			if len(p.to) == 0 || p.to[0] != p.from[0] {
				return false
			}
			p = pieces{p.from[1:], p.to[1:], p.second[1:]}
		}
		slices.Reverse(p.from)
		slices.Reverse(p.to)
		slices.Reverse(p.second)
	}
	slices.Sort(p.to)
	slices.Sort(p.second)
	return !slices.ContainsFunc(p.from, func(piece string) bool {
		return len(piece) >= chance && has(p.second, piece) && !has(p.to, piece)
	})
}
