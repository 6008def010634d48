package preflight

import (
	"bytes"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/finding"
)

// The fixes for what Terraform 0.15 dropped. Terraform 0.13 runs the result too, and gets the same values.

func (s *site) replaceValue(text string) []finding.Edit {
	value := s.expr.Range()
	return []finding.Edit{s.replace(value.Start.Byte, value.End.Byte, text)}
}

// unquoteType writes any for the items, as "list" and "map" meant. OpenTofu's own advice, string, would convert them.
func unquoteType(s *site) []finding.Edit {
	switch name := s.text(); name {
	case "string":
		return s.replaceValue(name)
	case "list", "map":
		return s.replaceValue(name + "(any)")
	}
	return nil
}

func ignoreAll(s *site) []finding.Edit {
	if len(listItems(s.expr)) != 1 || bytes.ContainsAny(s.expr.Range().SliceBytes(s.Source), "#/") {
		return nil // It has more items, or a comment that would be lost.
	}
	return s.replaceValue("all")
}

// rewriteCollection turns list(a, b) into tolist([a, b]), and map("k", v) into tomap({ "k" = v }).
// It edits only between the arguments, so that the calls inside them can be fixed too.
func rewriteCollection(s *site) []finding.Edit {
	call := s.call
	start, closing := call.NameRange.Start.Byte, call.CloseParenRange.Start.Byte
	opened := call.OpenParenRange.End.Byte
	switch {
	case call.ExpandFinal || len(call.Args) == 0:
		return nil
	case call.Name == "list":
		return []finding.Edit{s.replace(start, opened, "tolist(["), s.replace(closing, closing+1, "])")}
	case call.Name != "map" || len(call.Args)%2 != 0:
		return nil
	}

	opening, ending := "tomap({", "})"
	if s.Source[opened] == '"' {
		opening += " "
	}
	if call.Args[len(call.Args)-1].Range().End.Byte == closing {
		ending = " " + ending
	}
	edits := []finding.Edit{s.replace(start, opened, opening), s.replace(closing, closing+1, ending)}
	for i := 0; i < len(call.Args); i += 2 {
		key, value := call.Args[i], call.Args[i+1]
		if !s.fitsInObject(key, value) {
			return nil
		}
		edits = append(edits, s.replace(key.Range().End.Byte, value.Range().Start.Byte, " = "))
	}
	return edits
}

// fitsInObject reports whether two arguments can become an object's item as they are written.
// There a bare key is a name, and a line's end closes the item.
func (s *site) fitsInObject(key, value hclsyntax.Expression) bool {
	between := s.Source[key.Range().End.Byte:value.Range().Start.Byte]
	after := bytes.TrimSpace(s.Source[value.Range().End.Byte:s.call.CloseParenRange.Start.Byte])
	isCommaNext := bytes.HasPrefix(s.Source[value.Range().End.Byte:], []byte(","))
	text := value.Range().SliceBytes(s.Source)
	switch value.(type) {
	case *hclsyntax.FunctionCallExpr, *hclsyntax.TupleConsExpr, *hclsyntax.ObjectConsExpr, *hclsyntax.TemplateWrapExpr:
	default:
		if bytes.ContainsRune(text, '\n') {
			return false
		}
	}
	switch key.(type) {
	case *hclsyntax.TemplateExpr, *hclsyntax.TemplateWrapExpr:
		isQuotedKey := s.Source[key.Range().Start.Byte] == '"'
		return isQuotedKey && string(bytes.TrimSpace(between)) == "," && (isCommaNext || len(after) == 0)
	}
	return false
}
