package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

// Scanner finds the constructs that rules apply to. It must depend on nothing but its arguments.
type Scanner func(file *syntax.File, kind Kind) ([]Sighting, []Include)

type extractor struct {
	*syntax.File
	Facts
}

// Extract reduces a parsed file to its facts.
func Extract(file *syntax.File, kind Kind, scan Scanner) Facts {
	e := extractor{File: file, Facts: Facts{Fault: file.Fault}}
	if kind == BackendFile {
		e.Backends = []BackendBlock{{Settings: e.settings(file.Body)}}
		return e.Facts
	}
	for _, block := range file.Body.Blocks {
		if block.Body == nil {
			continue
		}
		if kind == TestFile {
			e.run(block)
		} else {
			e.block(block)
		}
		if kind == OverrideFile {
			e.replaces(block)
		}
	}
	e.Ignores = Ignores(file)
	e.Sightings, e.Includes = scan(file, kind)
	return e.Facts
}

// Owner names an argument or nested block of a top-level block: the unit that an override file replaces.
func Owner(top *hclsyntax.Block, name string) string {
	if top.Type == "terraform" && name == "cloud" {
		name = "backend" // Either replaces the other.
	}
	return strings.Join(slices.Concat([]string{top.Type}, top.Labels, []string{name}), ".")
}

// NestedType is the type of a nested block, looking through dynamic.
func NestedType(block *hclsyntax.Block) string {
	if block.Type == "dynamic" {
		return syntax.Label(block)
	}
	return block.Type
}

// Optional reports whether a resource or module block may have no instances.
func Optional(block *hclsyntax.Block) bool {
	return syntax.Argument(block, "count") != nil || syntax.Argument(block, "for_each") != nil ||
		syntax.Argument(block, "lifecycle", "enabled") != nil
}

func (e *extractor) replaces(block *hclsyntax.Block) {
	for _, attribute := range syntax.Attributes(block.Body) {
		e.Replaces = append(e.Replaces, Owner(block, attribute.Name))
	}
	for _, nested := range block.Body.Blocks {
		e.Replaces = append(e.Replaces, Owner(block, NestedType(nested)))
	}
}

func (e *extractor) declare(text string, traits Traits) {
	e.Names = append(e.Names, Name{Text: text, Traits: traits})
}

func trait(t Traits, present bool) Traits {
	if present {
		return t
	}
	return 0
}

func callsFunction(expr hclsyntax.Expression, name string) bool {
	call, ok := syntax.Bare(expr).(*hclsyntax.FunctionCallExpr)
	return ok && call.Name == name
}

func (e *extractor) block(block *hclsyntax.Block) {
	labels := strings.Join(block.Labels, ".")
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
		e.declare("var."+labels, trait(Sensitive, syntax.Is(syntax.Argument(block, "sensitive"), true))|
			trait(Ephemeral, syntax.Is(syntax.Argument(block, "ephemeral"), true))|
			trait(Const, syntax.Is(syntax.Argument(block, "const"), true))|
			trait(DefaultsToNull, syntax.IsNull(syntax.Argument(block, "default")))|
			trait(ObjectTyped, callsFunction(syntax.Argument(block, "type"), "object")))
	case "locals":
		for _, local := range syntax.Attributes(block.Body) {
			e.declare("local."+local.Name, localTraits(local.Expr))
		}
	case "module":
		e.declare("module."+labels, 0)
		e.call(labels, block)
	case "resource", "data", "ephemeral":
		e.Names = append(e.Names, Name{
			Text: strings.TrimPrefix(block.Type+"."+labels, "resource."), Provider: syntax.Symbol(syntax.Argument(block, "provider")),
			Traits: trait(Kept, syntax.Is(syntax.Argument(block, "lifecycle", "destroy"), false)),
		})
	case "provider":
		arguments := len(block.Body.Attributes) + len(block.Body.Blocks)
		if alias, ok := syntax.Text(syntax.Argument(block, "alias")); ok {
			labels += "." + alias
			arguments--
		}
		if syntax.Argument(block, "version") != nil {
			arguments--
		}
		e.declare("provider."+labels, trait(Configured, arguments > 0))
	}
}

func localTraits(expr hclsyntax.Expression) Traits {
	if n, ok := syntax.Length(expr); ok {
		return trait(Truthy, n > 0) | trait(Falsy, n == 0)
	}
	if _, literal := syntax.Bare(expr).(*hclsyntax.LiteralValueExpr); literal {
		return trait(Truthy, syntax.Is(expr, true)) | trait(Falsy, syntax.Is(expr, false))
	}
	return trait(Sensitive, callsFunction(expr, "sensitive"))
}

func (e *extractor) run(block *hclsyntax.Block) {
	if block.Type == "run" {
		for _, module := range syntax.Blocks(block.Body, "module") {
			e.call(syntax.Label(block), module)
		}
	}
}

func (e *extractor) call(name string, block *hclsyntax.Block) {
	call := Call{Name: name, Source: PatternOf(syntax.Argument(block, "source")), Optional: Optional(block)}
	if version := syntax.Argument(block, "version"); version != nil && !syntax.IsNull(version) {
		call.Version = string(computed)
		if text, ok := syntax.Text(version); ok {
			call.Version = text
			call.Versions, _ = release.ParseConstraint(text) // One that cannot be read admits only its own text.
		}
	}
	e.Calls = append(e.Calls, call)
}

func (e *extractor) terraform(block *hclsyntax.Block) {
	e.constraint(block.Body.Attributes["required_version"], false)
	for _, providers := range syntax.Blocks(block.Body, "required_providers") {
		for _, provider := range syntax.Attributes(providers.Body) {
			name := Name{Text: "required_providers." + provider.Name}
			for _, item := range syntax.Items(provider.Expr) {
				if key, _ := syntax.Text(item.KeyExpr); key == "source" {
					name.Provider, _ = syntax.Text(item.ValueExpr)
				}
			}
			e.Names = append(e.Names, name)
		}
	}
	for _, backend := range syntax.Blocks(block.Body, "backend") {
		e.Backends = append(e.Backends, BackendBlock{syntax.Label(backend), e.Span(e.LabelledHeader(backend)), e.settings(backend.Body)})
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
		if constraint.Allowed, err = release.ParseConstraint(text); err != nil {
			constraint.Invalid = err.Error()
		} else {
			constraint.Text = text
		}
	case syntax.NeedsScope(attribute.Expr):
		constraint.Invalid = "a version constraint may use no variable and no function"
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
				add(attribute.Name+"."+key, item.KeyExpr.Range(), item.ValueExpr)
			}
		}
	}
	return settings
}
