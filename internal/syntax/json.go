package syntax

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// jsonShape says how to read the properties of one kind of block. JSON does not show by itself
// which are blocks, or whether a string is a template, plain text or a bare expression.
type jsonShape struct {
	block string
	// blocks lists nested block types, each followed by a "+" for every label.
	blocks string
	// plain and bare list arguments; "*" stands for all.
	plain, bare string
}

const overrideBlocks = "override_resource override_data override_module"

var jsonShapes = []jsonShape{
	{block: "", blocks: "terraform language variable+ output+ locals module+ provider+ resource++ data++ ephemeral++ action++ " +
		"moved import removed check+ run+ variables test mock_provider+ " + overrideBlocks},
	{block: "terraform", blocks: "backend+ cloud encryption required_providers provider_meta+ state_store+", plain: "*"},
	{block: "backend", blocks: "workspaces"},
	{block: "cloud", blocks: "workspaces"},
	{block: "required_providers", plain: "*"},
	{block: "encryption", blocks: "key_provider++ method++ state plan"},
	{block: "key_provider", bare: "chain", plain: "encrypted_metadata_alias"},
	{block: "method", bare: "keys"},
	{block: "state", blocks: "fallback", bare: "method"},
	{block: "plan", blocks: "fallback", bare: "method"},
	{block: "fallback", bare: "method"},
	{block: "language", blocks: "compatible_with", plain: "*"},
	{block: "compatible_with", plain: "*"},
	{block: "variable", blocks: "validation", plain: "default description deprecated", bare: "type"},
	{block: "output", blocks: "precondition", plain: "description deprecated"},
	{block: "module", blocks: "lifecycle", bare: "providers"},
	{block: "provider", plain: "alias version"},
	{block: "resource", blocks: "lifecycle provisioner+ connection dynamic+", bare: "provider"},
	{block: "data", blocks: "lifecycle dynamic+", bare: "provider"},
	{block: "ephemeral", blocks: "lifecycle dynamic+", bare: "provider"},
	{block: "dynamic", blocks: "content"},
	{block: "provisioner", blocks: "connection"},
	{block: "lifecycle", blocks: "precondition postcondition action_trigger", bare: "replace_triggered_by"},
	{block: "moved", bare: "from to"},
	{block: "import", bare: "to"},
	{block: "removed", blocks: "lifecycle provisioner+ connection", bare: "from"},
	{block: "check", blocks: "assert data++"},
	{block: "run", blocks: "variables module assert " + overrideBlocks, bare: "command"},
	{block: "mock_provider", blocks: "mock_resource+ mock_data+ " + overrideBlocks},
	{block: "mock_resource", plain: "*"},
	{block: "mock_data", plain: "*"},
	{block: "override_resource", bare: "target", plain: "*"},
	{block: "override_data", bare: "target", plain: "*"},
	{block: "override_module", bare: "target", plain: "*"},
}

type stringKind uint8

const (
	templateString stringKind = iota
	plainString
	bareString
)

func (s jsonShape) kindOf(argument string) stringKind {
	switch {
	case slices.Contains(strings.Fields(s.bare), argument):
		return bareString
	case s.plain == "*" || slices.Contains(strings.Fields(s.plain), argument):
		return plainString
	}
	return templateString
}

// parseJSON builds the tree that the same file would have in native syntax, so that one walker serves both.
func parseJSON(source []byte) (*hclsyntax.Body, hcl.Diagnostics) {
	text, marked := bytes.CutPrefix(source, []byte(byteOrderMark))
	parsed, diags := hcljson.ParseWithStartPos(text, "", hcl.Pos{Line: 1, Column: 1, Byte: len(source) - len(text)})
	if marked {
		diags = append(diags, &hcl.Diagnostic{Severity: hcl.DiagError, Summary: "Byte order mark",
			Detail: "OpenTofu refuses a JSON file that starts with one; save it as UTF-8 without BOM."})
	}
	return jsonBody(parsed.Body, ""), diags
}

func jsonBody(body hcl.Body, blockType string) *hclsyntax.Body {
	var shape jsonShape
	if i := slices.IndexFunc(jsonShapes, func(s jsonShape) bool { return s.block == blockType }); i >= 0 {
		shape = jsonShapes[i]
	}
	var schema hcl.BodySchema
	for spelled := range strings.FieldsSeq(shape.blocks) {
		name := strings.TrimRight(spelled, "+")
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: name, LabelNames: make([]string, len(spelled)-len(name))})
	}
	// A property of the wrong shape is OpenTofu's to report.
	content, rest, _ := body.PartialContent(&schema)
	attributes, _ := rest.JustAttributes()

	converted := &hclsyntax.Body{Attributes: make(hclsyntax.Attributes, len(attributes))}
	for name, attribute := range attributes {
		converted.Attributes[name] = &hclsyntax.Attribute{
			Name: name, Expr: jsonExpression(attribute.Expr, shape.kindOf(name)), NameRange: attribute.NameRange, SrcRange: attribute.Range,
		}
	}
	for i, block := range content.Blocks {
		nested := &hclsyntax.Block{
			Type: block.Type, Labels: block.Labels, Body: jsonBody(block.Body, block.Type), TypeRange: block.TypeRange, LabelRanges: block.LabelRanges,
		}
		// The blocks of an array share one key, so the later ones are known by their first argument.
		if len(block.Labels) == 0 && i > 0 && content.Blocks[i-1].TypeRange == block.TypeRange && len(nested.Body.Attributes) > 0 {
			nested.TypeRange = Attributes(nested.Body)[0].NameRange
		}
		converted.Blocks = append(converted.Blocks, nested)
	}
	return converted
}

// jsonValue is the part of hcl's JSON expressions that exposes arrays and objects.
type jsonValue interface {
	ExprList() []hcl.Expression
	ExprMap() []hcl.KeyValuePair
}

func jsonExpression(expr hcl.Expression, kind stringKind) hclsyntax.Expression {
	if items := expr.(jsonValue).ExprList(); items != nil {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: expr.Range()}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, jsonExpression(item, kind))
		}
		return tuple
	}
	if pairs := expr.(jsonValue).ExprMap(); pairs != nil {
		object := &hclsyntax.ObjectConsExpr{SrcRange: expr.Range()}
		for _, pair := range pairs {
			key := jsonExpression(pair.Key, kind)
			// The object may be a provider's nested block, in which "//" is a comment.
			if name, _ := Text(key); name != "//" {
				object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: key, ValueExpr: jsonExpression(pair.Value, kind)})
			}
		}
		return object
	}
	value, _ := expr.Value(nil)
	if value.Type() == cty.String && kind != plainString {
		start := expr.Range().Start
		start.Byte++ // Past the quote.
		if parsed := jsonString(value.AsString(), start, kind); parsed != nil {
			return parsed
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: expr.Range()}
}

// jsonString parses the text of a JSON string, or returns nil if it is only text.
func jsonString(text string, start hcl.Pos, kind stringKind) hclsyntax.Expression {
	parse, form := hclsyntax.ParseTemplate, Template
	if !strings.Contains(text, "${") && !strings.Contains(text, "%{") {
		if kind != bareString {
			return nil
		}
		parse, form = hclsyntax.ParseExpression, Native
	}
	source := []byte(text)
	if form == Native {
		source = []byte("(" + text) // Line ends mean nothing in a bare expression.
	}
	if _, _, limit := survey(source, form); limit != "" {
		return unknown(hcl.Range{Start: start, End: start})
	}
	parsed, diags := parse([]byte(text), "", start)
	if diags.HasErrors() {
		return unknown(hcl.Range{Start: start, End: start})
	}
	return parsed
}

// Opaque reports whether expr stands for a JSON string that could not be parsed.
func Opaque(expr hclsyntax.Expression) bool {
	literal, ok := expr.(*hclsyntax.LiteralValueExpr)
	return ok && !literal.Val.IsKnown()
}

func unknown(at hcl.Range) hclsyntax.Expression {
	return &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal, SrcRange: at}
}
