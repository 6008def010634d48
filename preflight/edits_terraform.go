package preflight

import (
	"bytes"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/finding"
)

// The fixes for what Terraform 0.15 dropped. Terraform 0.13 runs the result too, and gets the same values.

func (c *cursor) replaceValue(text string) []finding.Edit {
	value := c.expr.Range()
	return []finding.Edit{c.replace(value.Start.Byte, value.End.Byte, text)}
}

// unquoteType writes any for the items, as "list" and "map" meant. OpenTofu's own advice, string, would convert them.
func unquoteType(c *cursor) []finding.Edit {
	switch name := c.text(); name {
	case "string":
		return c.replaceValue(name)
	case "list", "map":
		return c.replaceValue(name + "(any)")
	}
	return nil
}

func ignoreAll(c *cursor) []finding.Edit {
	if len(listItems(c.expr)) != 1 || bytes.ContainsAny(c.expr.Range().SliceBytes(c.Source), "#/") {
		return nil // It has more items, or a comment that would be lost.
	}
	return c.replaceValue("all")
}

// rewriteCollection turns list(a, b) into tolist([a, b]), and map("k", v) into tomap({ "k" = v }).
// It edits only between the arguments, so that the calls inside them can be fixed too.
func rewriteCollection(c *cursor) []finding.Edit {
	call := c.call
	start, closing := call.NameRange.Start.Byte, call.CloseParenRange.Start.Byte
	opened := call.OpenParenRange.End.Byte
	switch {
	case call.ExpandFinal || len(call.Args) == 0:
		return nil
	case call.Name == "list":
		return []finding.Edit{c.replace(start, opened, "tolist(["), c.replace(closing, closing+1, "])")}
	case call.Name != "map" || len(call.Args)%2 != 0:
		return nil
	}

	opening, ending := "tomap({", "})"
	if c.Source[opened] == '"' {
		opening += " "
	}
	if call.Args[len(call.Args)-1].Range().End.Byte == closing {
		ending = " " + ending
	}
	edits := []finding.Edit{c.replace(start, opened, opening), c.replace(closing, closing+1, ending)}
	for i := 0; i < len(call.Args); i += 2 {
		key, value := call.Args[i], call.Args[i+1]
		if !c.fitsInObject(key, value) {
			return nil
		}
		edits = append(edits, c.replace(key.Range().End.Byte, value.Range().Start.Byte, " = "))
	}
	return edits
}

// fitsInObject reports whether two arguments can become an object's item as they are written.
// There a bare key is a name, and a line's end closes the item.
func (c *cursor) fitsInObject(key, value hclsyntax.Expression) bool {
	between := c.Source[key.Range().End.Byte:value.Range().Start.Byte]
	after := bytes.TrimSpace(c.Source[value.Range().End.Byte:c.call.CloseParenRange.Start.Byte])
	isCommaNext := bytes.HasPrefix(c.Source[value.Range().End.Byte:], []byte(","))
	text := value.Range().SliceBytes(c.Source)
	switch value.(type) {
	case *hclsyntax.FunctionCallExpr, *hclsyntax.TupleConsExpr, *hclsyntax.ObjectConsExpr, *hclsyntax.TemplateWrapExpr:
	default:
		if bytes.ContainsRune(text, '\n') {
			return false
		}
	}
	switch key.(type) {
	case *hclsyntax.TemplateExpr, *hclsyntax.TemplateWrapExpr:
		isQuotedKey := c.Source[key.Range().Start.Byte] == '"'
		return isQuotedKey && string(bytes.TrimSpace(between)) == "," && (isCommaNext || len(after) == 0)
	}
	return false
}
