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
}

// deepestKey is the longest key that matters, as in tool_alias.opentofu.versions.stable.
const deepestKey = 4

// parseTOML lists the values in order. With a syntax error, it lists those before it.
// It takes the library's parser, since its decoder does not say where a value stands.
func (d *document) parseTOML() (values []tomlValue, err error) {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(d.text))
	var table []string
	for parser.NextExpression() {
		switch node := parser.Expression(); node.Kind {
		case unstable.Comment:
			values = append(values, tomlValue{kind: tomlComment, statement: int(node.Raw.Offset)})
		case unstable.KeyValue:
			values = d.appendValues(values, table, node, int(node.Raw.Offset))
		default:
			table = keyOf(nil, node)
			values = append(values, tomlValue{kind: tomlHeader, key: table, statement: int(node.Child().Raw.Offset)})
		}
	}
	if fault, failed := errors.AsType[*unstable.ParserError](parser.Error()); failed {
		offset := min(max(cap(parser.Data())-cap(fault.Highlight), 0), len(d.text))
		return values, fmt.Errorf("%s: this is not valid TOML: %s\nMend the file; mise cannot read it either", d.place(offset), fault.Message)
	}
	return values, parser.Error()
}

func keyOf(outer []string, node *unstable.Node) []string {
	key := slices.Clone(outer)
	for parts := node.Key(); parts.Next() && len(key) <= deepestKey; {
		key = append(key, string(parts.Node().Data))
	}
	return key
}

func (d *document) appendValues(values []tomlValue, key []string, node *unstable.Node, statement int) []tomlValue {
	switch node.Kind {
	case unstable.Comment:
	case unstable.KeyValue:
		return d.appendValues(values, keyOf(key, node), node.Value(), statement)
	case unstable.Array, unstable.InlineTable:
		for children := node.Children(); children.Next(); {
			values = d.appendValues(values, key, children.Node(), statement)
		}
	default:
		v := tomlValue{kind: tomlOther, key: key, text: string(node.Data), span: span{statement, statement}, statement: statement}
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
