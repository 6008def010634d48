package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

// NestedType is the type of a nested block, looking through dynamic.
func NestedType(block *hclsyntax.Block) string {
	if block.Type == "dynamic" {
		return syntax.Label(block)
	}
	return block.Type
}

// Optional reports whether a resource or module block may have no instances.
func Optional(block *hclsyntax.Block) bool {
	return counted(block) || syntax.Argument(block, "lifecycle", "enabled") != nil
}

func counted(block *hclsyntax.Block) bool {
	return syntax.Argument(block, "count") != nil || syntax.Argument(block, "for_each") != nil
}

func (e *extractor) declare(name Name) {
	e.nameCount, e.namesWeight = e.nameCount+1, e.namesWeight+entryWeight+len(name.Text)
	name.code(&e.declared)
}

// state decides a trait by an argument, if the block has it.
func (n *Name) state(t Traits, argument hclsyntax.Expression, holds func(hclsyntax.Expression) bool) {
	if argument != nil {
		n.stated |= t
		n.Traits |= trait(t, holds(argument))
	}
}

func isTrue(expr hclsyntax.Expression) bool  { return syntax.Is(expr, true) }
func isFalse(expr hclsyntax.Expression) bool { return syntax.Is(expr, false) }

func trait(t Traits, present bool) Traits {
	if present {
		return t
	}
	return 0
}

func (e *extractor) block(block *hclsyntax.Block) {
	labels := labelsOf(block)
	e.Substantial = e.Substantial || block.Type != "terraform" && block.Type != "language" ||
		slices.ContainsFunc(block.Body.Blocks, func(nested *hclsyntax.Block) bool {
			return nested.Type == "backend" || nested.Type == "cloud" || nested.Type == "encryption"
		})
	switch block.Type {
	case "terraform":
		e.terraform(block)
	case "language":
		for _, compatible := range syntax.Blocks(block.Body, "compatible_with") {
			e.constraint(compatible.Body.Attributes["opentofu"], true)
		}
	case "variable":
		name := Name{Text: "var." + labels, Traits: trait(Validated, len(syntax.Blocks(block.Body, "validation")) > 0)}
		name.state(Sensitive, syntax.Argument(block, "sensitive"), isTrue)
		name.state(Ephemeral, syntax.Argument(block, "ephemeral"), isTrue)
		name.state(Const, syntax.Argument(block, "const"), isTrue)
		name.state(DefaultsToNull, syntax.Argument(block, "default"), syntax.IsNull)
		name.state(ObjectTyped, syntax.Argument(block, "type"),
			func(expr hclsyntax.Expression) bool { return syntax.Calls(expr, "object") })
		e.declare(name)
		e.values.note(name.Text, syntax.Argument(block, "default"))
	case "locals":
		for _, local := range syntax.Attributes(block.Body) {
			name := Name{Text: "local." + local.Name, Traits: localTraits(local.Expr), stated: Truthy | Falsy | Sensitive}
			e.declare(name)
			e.values.note(name.Text, local.Expr)
		}
	case "module":
		e.declare(e.instances(block))
		e.call(labels, block)
	case "resource", "data", "ephemeral":
		name := e.instances(block)
		if provider := syntax.Argument(block, "provider"); provider != nil {
			name.Provider, name.stated = syntax.Symbol(provider), name.stated|namesProvider
		}
		name.state(DestroyFalse, syntax.Argument(block, "lifecycle", "destroy"), isFalse)
		e.declare(name)
	case "provider":
		arguments := len(block.Body.Attributes) + len(block.Body.Blocks)
		for _, meta := range []string{"alias", "version"} {
			if syntax.Argument(block, meta) != nil {
				arguments--
			}
		}
		e.declare(Name{Text: "provider." + labels, Traits: trait(Configured, arguments > 0)})
	}
}

// InstancesOf returns the name that a resource or module block declares, and "" for any other block.
func InstancesOf(block *hclsyntax.Block) string {
	switch block.Type {
	case "resource":
		return labelsOf(block)
	case "module", "data", "ephemeral":
		return block.Type + "." + labelsOf(block)
	}
	return ""
}

// instances declares a resource or a module call. An override can add count or for_each to it, but not take them away.
func (e *extractor) instances(block *hclsyntax.Block) Name {
	return Name{
		Text: InstancesOf(block), Traits: trait(Truthy, e.kind != OverrideFile && !Optional(block)),
		stated: trait(Truthy, counted(block)),
	}
}

func localTraits(expr hclsyntax.Expression) Traits {
	if n, ok := syntax.Length(expr); ok {
		return trait(Truthy, n > 0) | trait(Falsy, n == 0)
	}
	if _, literal := syntax.Bare(expr).(*hclsyntax.LiteralValueExpr); literal {
		return trait(Truthy, syntax.Is(expr, true)) | trait(Falsy, syntax.Is(expr, false))
	}
	return trait(Sensitive, syntax.Calls(expr, "sensitive"))
}

func (e *extractor) run(block *hclsyntax.Block) {
	if block.Type == "run" {
		for _, module := range syntax.Blocks(block.Body, "module") {
			e.call(syntax.Label(block), module)
		}
	}
}

func (e *extractor) call(name string, block *hclsyntax.Block) {
	version := syntax.Argument(block, "version")
	call := Call{
		Name: name, Source: PatternOf(syntax.Argument(block, "source")),
		SetsVersion: version != nil, Span: e.Span(e.LabelledHeader(block)),
		Optional: counted(block) || e.kind != OverrideFile && Optional(block), // OpenTofu ignores enabled in an override.
	}
	if version != nil && !syntax.IsNull(version) {
		call.Version = string(computed)
		if text, ok := syntax.Text(version); ok {
			call.setVersion(text)
		}
	}
	e.Calls = append(e.Calls, call)
	if e.values != nil {
		e.values.note("module."+name+".source", syntax.Argument(block, "source"))
		e.values.note("module."+name+".version", version)
	}
}

func (c *Call) setVersion(text string) {
	c.Version = text
	c.Versions, _ = release.ParseConstraint(text) // If it does not parse, only a version spelled the same matches it.
}

func (e *extractor) terraform(block *hclsyntax.Block) {
	e.constraint(block.Body.Attributes["required_version"], false)
	for _, providers := range syntax.Blocks(block.Body, "required_providers") {
		for _, provider := range syntax.Attributes(providers.Body) {
			name := Name{Text: "required_providers." + provider.Name, stated: namesProvider}
			for _, item := range syntax.Items(provider.Expr) {
				if key, _ := syntax.Text(item.KeyExpr); key == "source" {
					name.Provider, _ = syntax.Text(item.ValueExpr)
				}
			}
			e.declare(name)
		}
	}
	for _, backend := range syntax.Blocks(block.Body, "backend") {
		e.Backends = append(e.Backends,
			BackendBlock{syntax.Label(backend), e.Span(e.LabelledHeader(backend)), e.settings(backend.Body)})
	}
	for _, cloud := range syntax.Blocks(block.Body, "cloud") {
		e.Backends = append(e.Backends, BackendBlock{Cloud, e.Span(e.Header(cloud)), e.settings(cloud.Body)})
	}
}

func (e *extractor) constraint(attribute *hclsyntax.Attribute, language bool) {
	if attribute == nil {
		return
	}
	constraint := Constraint{Language: language, Span: e.Span(attribute.SrcRange)}
	text, isText := syntax.Text(attribute.Expr)
	switch {
	case isText:
		var err error
		constraint.Allowed, err = release.ParseConstraint(text)
		if err != nil {
			constraint.Invalid = err.Error()
		} else {
			constraint.Text = text
		}
	case syntax.NeedsScope(attribute.Expr):
		constraint.Invalid = "a version constraint cannot use variables or functions"
	default:
		constraint.Allowed = release.All() // null, which in an override file lifts the module's constraint.
	}
	e.Constraints = append(e.Constraints, constraint)
}

func (e *extractor) settings(body *hclsyntax.Body) []Setting {
	var settings []Setting
	add := func(name string, at hcl.Range, expr hclsyntax.Expression) {
		text, known := syntax.Text(expr)
		setting := settingOf(name, text, finding.Place{Span: e.Span(at)})
		if !known {
			setting.Known, setting.Empty = syntax.IsNull(expr), syntax.IsNull(expr)
		}
		settings = append(settings, setting)
	}
	for _, attribute := range syntax.Attributes(body) {
		add(attribute.Name, attribute.NameRange, attribute.Expr)
		for _, item := range syntax.Items(attribute.Expr) {
			if key, ok := syntax.Text(item.KeyExpr); ok {
				add(clip(attribute.Name)+"."+key, item.KeyExpr.Range(), item.ValueExpr)
			}
		}
	}
	return settings
}
