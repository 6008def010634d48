package config

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
	"tofuw/internal/wire"
)

// Scanner finds the constructs that rules apply to. It must depend on nothing but its arguments.
type Scanner func(file *syntax.File, kind Kind) ([]Sighting, []Include)

// extractor gathers the facts of one file, piece by piece.
type extractor struct {
	// File is the piece in hand.
	*syntax.File
	Facts
	kind     Kind
	scan     Scanner
	declared wire.Coder
	// weight is that of the facts so far. Nothing more is gathered once it passes maxFileWeight.
	weight int
	// repeats counts the sightings of each rule.
	repeats map[int]int
	// locals, unless nil, receives the local values that are patterns.
	locals map[string]Pattern
}

// Extract reduces a parsed file to its facts.
func Extract(file *syntax.File, kind Kind, scan Scanner) Facts {
	e := extractor{kind: kind, scan: scan}
	e.piece(file)
	return e.concealed()
}

// Read is Extract for a file of any size, which it parses piece by piece.
func Read(source []byte, form syntax.Form, kind Kind, scan Scanner) Facts {
	e := extractor{kind: kind, scan: scan}
	e.read(source, form)
	return e.concealed()
}

func (e *extractor) read(source []byte, form syntax.Form) {
	if e.kind == TestFile || e.kind == BackendFile {
		// The rules for a test file compare its blocks with each other, and a backend file is one block.
		e.piece(syntax.Parse(source, form))
		return
	}
	for piece := range syntax.Pieces(source, form) {
		if !e.piece(piece) {
			return
		}
	}
}

// piece adds the facts of a piece, and reports whether there is room for more.
func (e *extractor) piece(piece *syntax.File) bool {
	e.File = piece
	before := e.Facts
	e.note(piece.Fault)
	if e.kind == BackendFile {
		e.Backends = []BackendBlock{{Settings: e.settings(piece.Body)}}
		return true
	}
	for _, block := range piece.Body.Blocks {
		if block.Body == nil {
			continue
		}
		if e.kind == TestFile {
			e.run(block)
		} else {
			e.block(block)
		}
		if e.kind == OverrideFile {
			e.replaces([]*hclsyntax.Block{block})
		}
	}
	sightings, includes := e.scan(piece, e.kind)
	e.Ignores = append(e.Ignores, Ignores(piece)...)
	e.Includes = append(e.Includes, includes...)
	for _, sighting := range sightings {
		e.sight(sighting)
	}

	if e.weight += e.weightSince(&before); e.weight <= maxFileWeight {
		return true
	}
	e.Facts = before
	e.note(syntax.Fault{Text: "from here on, the file holds more than tofuw keeps track of", Span: piece.Start()})
	return false
}

// note keeps the first fault. A syntax error outranks a limit, since it casts doubt on all that the file seems to hold.
func (e *extractor) note(fault syntax.Fault) {
	if e.Facts.Fault.Text == "" || fault.Syntax && !e.Facts.Fault.Syntax {
		e.Facts.Fault = fault
	}
}

func (e *extractor) sight(sighting Sighting) {
	if e.repeats == nil {
		e.repeats = map[int]int{}
	}
	if e.repeats[sighting.Row]++; e.repeats[sighting.Row] <= maxRepeats {
		e.Sightings = append(e.Sightings, sighting)
	} else if e.Facts.Fault.Text == "" {
		e.note(syntax.Fault{Text: fmt.Sprintf("more than %d places like this one", maxRepeats), Span: sighting.Span})
	}
}

// concealed returns the facts, with nothing in them of a module's source or a template's path but what may be remembered.
func (e *extractor) concealed() Facts {
	e.names = e.declared.Written()
	for pattern, reduce := range e.patterns() {
		*pattern = pattern.concealed(reduce)
	}
	return e.Facts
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
	return counted(block) || syntax.Argument(block, "lifecycle", "enabled") != nil
}

func counted(block *hclsyntax.Block) bool {
	return syntax.Argument(block, "count") != nil || syntax.Argument(block, "for_each") != nil
}

func (e *extractor) declare(name Name) {
	e.nameCount, e.weight = e.nameCount+1, e.weight+entryWeight+len(name.Text)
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

func callsFunction(expr hclsyntax.Expression, name string) bool {
	call, ok := syntax.Bare(expr).(*hclsyntax.FunctionCallExpr)
	return ok && call.Name == name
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
		name := Name{Text: "var." + labels}
		name.state(Sensitive, syntax.Argument(block, "sensitive"), isTrue)
		name.state(Ephemeral, syntax.Argument(block, "ephemeral"), isTrue)
		name.state(Const, syntax.Argument(block, "const"), isTrue)
		name.state(DefaultsToNull, syntax.Argument(block, "default"), syntax.IsNull)
		name.state(ObjectTyped, syntax.Argument(block, "type"), func(expr hclsyntax.Expression) bool { return callsFunction(expr, "object") })
		e.declare(name)
	case "locals":
		for _, local := range syntax.Attributes(block.Body) {
			name := Name{Text: "local." + local.Name, Traits: localTraits(local.Expr), stated: Truthy | Falsy | Sensitive}
			if e.declare(name); e.locals != nil {
				e.locals[name.Text] = PatternOf(local.Expr)
			}
		}
	case "module":
		e.declare(e.instances(block))
		e.call(labels, block)
	case "resource", "data", "ephemeral":
		name := e.instances(block)
		if provider := syntax.Argument(block, "provider"); provider != nil {
			name.Provider, name.stated = syntax.Symbol(provider), name.stated|namesProvider
		}
		name.state(Kept, syntax.Argument(block, "lifecycle", "destroy"), isFalse)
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
	return Name{Text: InstancesOf(block), Traits: trait(Truthy, e.kind != OverrideFile && !Optional(block)), stated: trait(Truthy, counted(block))}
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
	version := syntax.Argument(block, "version")
	call := Call{
		Name: name, Source: PatternOf(syntax.Argument(block, "source")), SetsVersion: version != nil,
		Optional: counted(block) || e.kind != OverrideFile && Optional(block), // OpenTofu ignores enabled in an override.
	}
	if version != nil && !syntax.IsNull(version) {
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
				add(clip(attribute.Name)+"."+key, item.KeyExpr.Range(), item.ValueExpr)
			}
		}
	}
	return settings
}
