package syntax

import (
	"slices"
	"strings"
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
	case lists(s.bare, argument):
		return bareString
	case s.plain == "*" || lists(s.plain, argument):
		return plainString
	}
	return templateString
}

func lists(words, word string) bool {
	for listed := range strings.FieldsSeq(words) {
		if listed == word {
			return true
		}
	}
	return false
}

// labelsOf returns how many labels a nested block takes, if the property is one.
func (s jsonShape) labelsOf(property string) (labels int, isBlock bool) {
	for spelled := range strings.FieldsSeq(s.blocks) {
		if name := strings.TrimRight(spelled, "+"); name == property {
			return len(spelled) - len(name), true
		}
	}
	return 0, false
}

func shapeOf(blockType string) jsonShape {
	if i := slices.IndexFunc(jsonShapes, func(s jsonShape) bool { return s.block == blockType }); i >= 0 {
		return jsonShapes[i]
	}
	return jsonShape{}
}
