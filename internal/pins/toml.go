package pins

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

type tomlKind uint8

const (
	tomlString tomlKind = iota
	// tomlOther is a number, a boolean or a date.
	tomlOther
	tomlHeader
	tomlComment
)

// tomlValue is one plain value with its full key, however the file spells that: by tables, dotted keys or inline tables.
// The items of a list share one key. Headers and comments are listed too, so that every line is accounted for.
type tomlValue struct {
	kind tomlKind
	key  []string
	text string
	// span leaves out the quotes of a string.
	span
	// statement is where the header, comment or top-level key starts that this value belongs to.
	statement int
	// table is the same for the values of one table, and so tells apart the tables in a list.
	table int
}

// deepestKey is the longest key that matters, as in tool_alias.opentofu.versions.stable.
const deepestKey = 4

// parseTOML lists the values in order. With a syntax error, it lists those before it.
// It takes the library's parser, since its decoder does not say where a value stands.
func (d *document) parseTOML() (values []tomlValue, err error) {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(d.text))
	var header tomlValue
	for parser.NextExpression() {
		switch node := parser.Expression(); node.Kind {
		case unstable.Comment:
			values = append(values, tomlValue{kind: tomlComment, statement: int(node.Raw.Offset)})
		case unstable.KeyValue:
			values = d.appendValues(values,
				tomlValue{key: header.key, table: header.table, statement: int(node.Raw.Offset)}, node)
		default:
			header = tomlValue{
				kind: tomlHeader, key: keyOf(nil, node), statement: int(node.Child().Raw.Offset), table: len(values),
			}
			values = append(values, header)
		}
	}
	if fault, failed := errors.AsType[*unstable.ParserError](parser.Error()); failed {
		offset := min(max(cap(parser.Data())-cap(fault.Highlight), 0), len(d.text))
		return values, fmt.Errorf("%s: this is not valid TOML: %s\nFix the file; mise cannot read it either",
			d.place(offset), fault.Message)
	}
	return values, parser.Error()
}

// tomlValues lists what can be read of a file, if it has the word.
func (f *Finder) tomlValues(path, word string) (values []tomlValue) {
	if d, err := f.read(path); err == nil && strings.Contains(d.text, word) {
		values, _ = d.parseTOML() // mise reports its own files' faults.
	}
	return values
}

func keyOf(outer []string, node *unstable.Node) []string {
	key := slices.Clone(outer)
	for parts := node.Key(); parts.Next() && len(key) <= deepestKey; {
		key = append(key, string(parts.Node().Data))
	}
	return key
}

// appendValues adds what node holds. v has the key, statement and table that lead to it.
func (d *document) appendValues(values []tomlValue, v tomlValue, node *unstable.Node) []tomlValue {
	switch node.Kind {
	case unstable.Comment:
	case unstable.KeyValue:
		v.key = keyOf(v.key, node)
		return d.appendValues(values, v, node.Value())
	case unstable.Array, unstable.InlineTable:
		if node.Kind == unstable.InlineTable {
			v.table = len(values)
		}
		for children := node.Children(); children.Next(); {
			values = d.appendValues(values, v, children.Node())
		}
	default:
		v.kind, v.text, v.span = tomlOther, string(node.Data), span{v.statement, v.statement}
		if node.Kind == unstable.String {
			whole, quotes := span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}, 1
			if raw := d.at(whole); strings.HasPrefix(raw, `"""`) || strings.HasPrefix(raw, "'''") {
				quotes = 3
			}
			v.kind, v.span = tomlString, span{whole.start + quotes, whole.end - quotes}
		}
		values = append(values, v)
	}
	return values
}
