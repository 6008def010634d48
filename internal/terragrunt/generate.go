package terragrunt

import (
	"cmp"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	tofuconfig "tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/syntax"
)

const (
	generateName    = "generate"
	remoteStateName = "remote_state"
)

// GeneratedFile is a file that Terragrunt writes among the module's before it runs OpenTofu.
type GeneratedFile struct {
	// Name is relative to the module.
	Name string
	// Contents has UnknownValue wherever an interpolation cannot be worked out.
	// It may hold secrets, and is empty if the file is removed.
	Contents string
	// Place is where the first line of Contents stands in the unit's configuration.
	Place finding.Place
	// Yields is set if a file of that name in the module stays as it is.
	Yields bool

	lines []finding.Place
}

// PlaceOf returns where a line of Contents, counted from 1, was written.
func (g GeneratedFile) PlaceOf(line int) finding.Place {
	if line < 1 || line > len(g.lines) {
		return g.Place
	}
	return g.lines[line-1]
}

// section is a block, or an object that stands for one. Terragrunt takes generate and remote_state in either form.
type section struct {
	*config
	at     hcl.Range
	block  *hclsyntax.Block
	object map[string]cty.Value
}

func (c *config) sectionOf(value cty.Value, at hcl.Range) (section, *Obstacle) {
	object, blocked := c.attributes(value, at)
	return section{config: c, at: at, object: object}, blocked
}

func (c *config) blockSection(block *hclsyntax.Block) section {
	return section{config: c, at: block.TypeRange, block: block}
}

// expression returns an argument, which is null if it is absent.
func (s section) expression(name string) hclsyntax.Expression {
	if s.block != nil && s.block.Body.Attributes[name] != nil {
		return s.block.Body.Attributes[name].Expr
	}
	value, found := s.object[name]
	if !found {
		value = cty.NullVal(cty.DynamicPseudoType)
	}
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: hcl.Range{Start: s.at.Start, End: s.at.Start}}
}

func (s section) argument(name string) cty.Value { return s.evaluate(s.expression(name), nil) }

func (s section) textOf(name string) (string, *Obstacle) {
	return s.asText(s.argument(name), name, s.expression(name).Range())
}

func (s section) says(name string) bool {
	text, _ := s.textOf(name)
	return text == "true"
}

// generate fills in the unit's generated files and backend settings. It returns the first reason why there may be more files.
func (c *config) generate(u *Unit) (missed *Obstacle) {
	add := func(file GeneratedFile, blocked *Obstacle) {
		missed = cmp.Or(missed, blocked)
		if blocked == nil && file.Name != "" {
			u.Generated = append(u.Generated, file)
		}
	}
	generators := map[string]section{}
	for l := range c.layers(generateName) {
		own, blocked := l.generators()
		maps.Copy(own, generators) // The stronger layers win.
		generators, missed = own, cmp.Or(missed, blocked)
	}
	for _, name := range slices.Sorted(maps.Keys(generators)) {
		s := generators[name]
		add(s.generateFile(func(d *draft) { d.render(s.config, s.expression("contents")) }))
	}
	for l := range c.layers(remoteStateName) {
		switch state, isSet, blocked := l.remoteState(); {
		case blocked != nil:
			return cmp.Or(missed, blocked)
		case !isSet:
			continue
		case state.argument(generateName).IsNull():
			u.BackendConfig = state.backendConfig()
		default:
			add(state.generateBackend())
		}
		break
	}
	return missed
}

func (l layer) generators() (sections map[string]section, blocked *Obstacle) {
	sections = map[string]section{}
	if l.blocked != nil {
		return sections, l.blocked
	}
	for _, block := range syntax.Blocks(l.body, generateName) {
		sections[syntax.Label(block)] = l.blockSection(block)
	}
	attribute := l.body.Attributes[generateName]
	if attribute == nil {
		return sections, nil
	}
	objects, blocked := l.attributes(l.evaluate(attribute.Expr, nil), attribute.NameRange)
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		s, unusable := l.sectionOf(objects[name], attribute.NameRange)
		sections[name], blocked = s, cmp.Or(blocked, unusable)
	}
	return sections, blocked
}

func (l layer) remoteState() (state section, isSet bool, blocked *Obstacle) {
	if l.blocked != nil {
		return section{}, false, l.blocked
	}
	if blocks := syntax.Blocks(l.body, remoteStateName); len(blocks) > 0 {
		return l.blockSection(blocks[0]), true, nil
	}
	if attribute := l.body.Attributes[remoteStateName]; attribute != nil {
		state, blocked = l.sectionOf(l.evaluate(attribute.Expr, nil), attribute.NameRange)
	}
	return state, state.object != nil, blocked
}

// generateFile returns the zero file if the section writes none that OpenTofu loads.
func (s section) generateFile(writeContents func(*draft)) (GeneratedFile, *Obstacle) {
	var path, contents draft
	path.render(s.config, s.expression("path"))
	name := path.text.String()
	if !tofuconfig.IsModuleFile(filepath.Base(name)) && !strings.Contains(filepath.Ext(strings.TrimSuffix(name, ".json")),
		gapPlaceholder) && !strings.HasSuffix(name, gapPlaceholder) {
		return GeneratedFile{}, nil
	}
	disabled, undecided := s.textOf("disable")
	ifDisabled, _ := s.textOf("if_disabled")
	ifExists, unsure := s.textOf("if_exists")
	if disabled == "true" && !strings.HasPrefix(ifDisabled, "remove") {
		return GeneratedFile{}, nil
	}
	if blocked := cmp.Or(cmp.Or(path.gaps...), undecided, unsure); blocked != nil {
		return GeneratedFile{}, blocked
	}
	// A file that is written in the unit's directory is copied to the module with the others.
	name, err := filepath.Rel(s.dir, within(s.dir, name))
	if err != nil || !filepath.IsLocal(name) {
		return GeneratedFile{}, s.obstacle(s.at, "it writes outside the module")
	}
	if disabled == "true" {
		return GeneratedFile{Name: name, Place: s.place(s.at)}, nil
	}
	writeContents(&contents)
	text, blocked := contents.code(name)
	place := cmp.Or(cmp.Or(contents.lines...), s.place(s.at))
	return GeneratedFile{Name: name, Contents: text, Place: place, Yields: ifExists == "skip", lines: contents.lines}, blocked
}

// generateBackend returns the file that a remote_state section writes.
func (s section) generateBackend() (GeneratedFile, *Obstacle) {
	target, blocked := s.sectionOf(s.argument(generateName), s.at)
	backend, unnamed := s.textOf("backend")
	settings, unset := s.attributes(s.argument("config"), s.at)
	encryption, unkeyed := s.attributes(s.argument("encryption"), s.at)
	const keyProvider = "key_provider"
	var provider string
	if value, encrypts := encryption[keyProvider]; encrypts {
		provider, unkeyed = s.asText(value, keyProvider, s.at)
		delete(encryption, keyProvider)
	}
	if blocked := cmp.Or(blocked, unnamed, unset, unkeyed); blocked != nil {
		return GeneratedFile{}, blocked
	}
	return target.generateFile(func(d *draft) {
		d.write("terraform {\n  backend "+quoted(backend)+" {\n", s.place(s.expression("backend").Range()))
		s.writeArguments(d, "config", settings)
		if provider != "" {
			place := s.place(s.expression("encryption").Range())
			d.write("  }\n  encryption {\n  method \"aes_gcm\" \"default\" { keys = key_provider."+provider+".default }\n"+
				"  state { method = method.aes_gcm.default }\n  plan { method = method.aes_gcm.default }\n"+
				"  key_provider "+quoted(provider)+" \"default\" {\n", place)
			s.writeArguments(d, "encryption", encryption)
			d.write("  }\n", place)
		}
		d.write("  }\n}\n", s.place(s.at))
	})
}

// backendConfig leaves out the settings that are not known, or are no plain values.
func (s section) backendConfig() (settings []Setting) {
	values, _ := s.attributes(s.argument("config"), s.at)
	for name, place := range s.placesOf("config", values) {
		if text, _ := s.asText(values[name], name, s.at); text != "" && !s.says("disable_init") {
			settings = append(settings, Setting{Text: name + "=" + text, Place: place})
		}
	}
	return settings
}

func (s section) writeArguments(d *draft, argument string, values map[string]cty.Value) {
	for name, place := range s.placesOf(argument, values) {
		d.write("    "+name+" = "+literal(values[name])+"\n", place)
	}
}

// placesOf yields the names in the value of one of the section's arguments, each with its own place if it is spelled out there.
func (s section) placesOf(argument string, values map[string]cty.Value) iter.Seq2[string, finding.Place] {
	expr := s.expression(argument)
	places := map[string]hcl.Range{}
	for _, item := range syntax.Items(bare(expr)) {
		key, _ := syntax.Text(bare(item.KeyExpr))
		places[key] = item.KeyExpr.Range()
	}
	return func(yield func(string, finding.Place) bool) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if hclsyntax.ValidIdentifier(name) && !yield(name, s.place(cmp.Or(places[name], expr.Range()))) {
				return
			}
		}
	}
}
