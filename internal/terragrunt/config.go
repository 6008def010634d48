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
	"github.com/zclconf/go-cty/cty/convert"

	"tofuw/internal/finding"
	"tofuw/internal/syntax"
)

// config is one file as one unit sees it.
// An included file is evaluated anew for each unit, since its path functions answer for that unit.
type config struct {
	*Reader
	file *file
	// path is the file's as Terragrunt sees it. dir is what get_terragrunt_dir returns.
	// original is the path that was asked about, as the caller wrote it.
	path, dir, original string
	// isIncluded is set for a file that a unit includes.
	isIncluded bool
	// outer is whose locals the file uses, if they are not its own.
	outer *config
	// bound has the variables of a template, and of the loops around an expression.
	bound map[string]cty.Value

	includes []include
	listed   bool
	locals   map[string]cty.Value
}

// include is an include block. If the file or the strategy is not known, blocked says why.
type include struct {
	name    string
	config  *config
	merges  bool
	blocked *Obstacle
}

// open starts a question about the unit file at path.
func (r *Reader) open(path string) *config {
	r.budget, r.latest, r.consulted = budget{}, nil, nil
	absolute := r.Abs(path)
	return &config{Reader: r, file: r.read(absolute), path: absolute, dir: filepath.Dir(absolute), original: path}
}

// other is another file for the same question.
func (c *config) other(path, dir string) *config {
	c.consulted = append(c.consulted, path)
	return &config{Reader: c.Reader, file: c.read(path), path: path, dir: dir, original: c.original}
}

func (c *config) body() *hclsyntax.Body { return c.parse(c.file).Body }

func (c *config) place(at hcl.Range) finding.Place {
	return finding.Place{File: c.spell(c.file.path, c.original), Span: c.parse(c.file).Span(at)}
}

func (c *config) obstacle(at hcl.Range, why string) *Obstacle {
	c.latest = &Obstacle{Place: c.place(at), Why: why}
	return c.latest
}

// fault says why the file as a whole cannot be used, or is nil.
func (c *config) fault() *Obstacle {
	if c.file.err != nil {
		return c.obstacle(hcl.Range{}, "the file "+whyUnread(c.file.err))
	}
	fault := c.parse(c.file).Fault
	if fault.Text == "" {
		return nil
	}
	if fault.Syntax {
		fault.Text = "the file has a syntax error"
	}
	return &Obstacle{Place: finding.Place{File: c.spell(c.file.path, c.original), Span: fault.Span}, Why: fault.Text}
}

// included lists the include blocks in order. Terragrunt allows only one level of them.
func (c *config) included() []include {
	if c.listed || c.isIncluded {
		return c.includes
	}
	c.listed = true
	var includes []include
	for _, block := range syntax.Blocks(c.body(), "include") {
		includes = append(includes, c.include(block))
	}
	c.includes = includes
	return includes
}

func (c *config) include(block *hclsyntax.Block) include {
	strategy, blocked := c.text(block.Body.Attributes["merge_strategy"])
	in := include{name: syntax.Label(block), merges: strategy != "no_merge", blocked: blocked}
	path, blocked := c.text(block.Body.Attributes["path"])
	if blocked != nil {
		in.blocked = blocked
		return in
	}
	in.config = c.other(within(c.dir, path), c.dir)
	in.config.isIncluded = true
	if in.config.file != c.file {
		in.config.file.isIncluded = true
	}
	if err := in.config.file.err; err != nil {
		in.blocked = c.obstacle(block.TypeRange, "the included file "+whyUnread(err))
	}
	return in
}

// text evaluates an argument as a string. One that is absent or null is empty.
func (c *config) text(attribute *hclsyntax.Attribute) (string, *Obstacle) {
	if attribute == nil {
		return "", nil
	}
	return c.asText(c.evaluate(attribute.Expr, nil), attribute.Name, attribute.NameRange)
}

func (c *config) asText(value cty.Value, name string, at hcl.Range) (string, *Obstacle) {
	if !value.IsWhollyKnown() {
		return "", c.cause(value, at)
	}
	value, _ = value.UnmarkDeep()
	switch value, err := convert.Convert(value, cty.String); {
	case err != nil:
		return "", c.obstacle(at, name+" is not a string")
	case value.IsNull():
		return "", nil
	default:
		return value.AsString(), nil
	}
}

// cause says why a value is not known.
func (c *config) cause(value cty.Value, at hcl.Range) *Obstacle {
	_, marks := value.UnmarkDeep()
	var causes []*Obstacle
	for mark := range marks {
		causes = append(causes, mark.(*Obstacle))
	}
	switch {
	case c.exhausted():
		return c.obstacle(at, "it is too large or too complex for tofuw to evaluate")
	case len(causes) == 0:
		latest := c.latest
		return cmp.Or(latest, c.obstacle(at, "it depends on a value that only Terragrunt has"))
	}
	return slices.MinFunc(causes, func(a, b *Obstacle) int { return strings.Compare(a.String(), b.String()) })
}

// Setting is a string in a unit's configuration. It is empty if nothing sets it, or if Blocked is set.
type Setting struct {
	Text    string
	Place   finding.Place
	Blocked *Obstacle
}

// layer is one of the bodies that are merged into a unit's configuration. If it cannot be read, blocked says why.
type layer struct {
	*config
	body    *hclsyntax.Body
	blocked *Obstacle
}

func (c *config) asLayer() layer { return layer{c, c.body(), c.fault()} }

// layers yields what Terragrunt merges, strongest first: a stack's autoinclude, the unit's file, and
// its includes from the last.
// An included file is parsed only if the word appears in it.
func (c *config) layers(word string) iter.Seq[layer] {
	return func(yield func(layer) bool) {
		if added, found := c.autoinclude(unitAutoinclude); found && !yield(added) || !yield(c.asLayer()) {
			return
		}
		for _, in := range slices.Backward(c.included()) {
			switch {
			case !in.merges:
			case in.blocked != nil:
				if !yield(layer{blocked: in.blocked}) {
					return
				}
			case in.config.file.mentions(word) && !yield(in.config.asLayer()):
				return
			}
		}
	}
}

// merged returns the argument at path from the strongest layer that sets it.
func (c *config) merged(path ...string) Setting {
	for l := range c.layers(path[len(path)-1]) {
		if setting := l.setting(path...); setting != (Setting{}) {
			return setting
		}
	}
	return Setting{}
}

func (l layer) setting(path ...string) Setting {
	if l.blocked != nil {
		return Setting{Blocked: l.blocked}
	}
	body := l.body
	if len(path) > 1 {
		blocks := syntax.Blocks(body, path[0])
		if len(blocks) == 0 {
			return Setting{}
		}
		body = blocks[0].Body
	}
	attribute := body.Attributes[path[len(path)-1]]
	text, blocked := l.text(attribute)
	if text == "" && blocked == nil {
		return Setting{}
	}
	return Setting{text, l.place(attribute.NameRange), blocked}
}

// asObject is the file as read_terragrunt_config and an exposed include show it.
func (c *config) asObject() object {
	body := c.body()
	names := append(slices.Collect(maps.Keys(body.Attributes)), "locals")
	for _, block := range body.Blocks {
		names = append(names, block.Type)
	}
	return object{names: names, isOpen: true, get: func(name string, wanted route) cty.Value {
		attribute := body.Attributes[name]
		switch fault := c.fault(); {
		case fault != nil:
			return unknown(fault)
		case name == "locals":
			return c.localsObject().value(wanted)
		case name == "terraform" && slices.Equal(wanted, []string{"source"}):
			return cty.ObjectVal(map[string]cty.Value{"source": c.merged(name, "source").value()})
		case name == constraintName:
			return c.merged(name).value()
		case attribute != nil && len(c.included()) == 0:
			return c.evaluate(attribute.Expr, wanted)
		case (name == generateName || name == remoteStateName) && len(c.included()) == 0:
			return c.blocksAsValue(name)
		}
		return unknown(c.obstacle(hcl.Range{}, "tofuw does not evaluate this file's "+name))
	}}
}

// blocksAsValue is the arguments of the block of that type, or of each such block by its label.
func (c *config) blocksAsValue(blockType string) cty.Value {
	labelled := map[string]cty.Value{}
	for _, block := range syntax.Blocks(c.body(), blockType) {
		arguments := map[string]cty.Value{}
		for _, attribute := range syntax.Attributes(block.Body) {
			arguments[attribute.Name] = c.evaluate(attribute.Expr, nil)
		}
		if len(block.Labels) == 0 {
			return cty.ObjectVal(arguments)
		}
		labelled[block.Labels[0]] = cty.ObjectVal(arguments)
	}
	return cty.ObjectVal(labelled)
}

func (s Setting) value() cty.Value {
	if s.Blocked != nil {
		return unknown(s.Blocked)
	}
	return cty.StringVal(s.Text)
}

func (c *config) localsObject() object {
	if c.outer != nil {
		return c.outer.localsObject()
	}
	return c.objectOf(c.localAttributes())
}

func (c *config) localAttributes() hclsyntax.Attributes {
	attributes := hclsyntax.Attributes{}
	for _, block := range syntax.Blocks(c.body(), "locals") {
		maps.Copy(attributes, block.Body.Attributes)
	}
	return attributes
}

// objectOf evaluates each attribute on first use.
func (c *config) objectOf(attributes hclsyntax.Attributes) object {
	c.spend(len(attributes))
	return object{names: slices.Collect(maps.Keys(attributes)), get: func(name string, wanted route) cty.Value {
		key := name + "\x00" + strings.Join(wanted, "\x00")
		value, known := c.locals[key]
		if !known {
			value = c.evaluate(attributes[name].Expr, wanted)
			if c.locals == nil {
				c.locals = map[string]cty.Value{}
			}
			c.locals[key] = value
		}
		return value
	}}
}

// includesObject is the variable include. A lone block without a label is that variable itself.
func (c *config) includesObject() object {
	includes := c.included()
	if len(includes) == 1 && includes[0].name == "" && includes[0].blocked == nil {
		return includes[0].config.asObject()
	}
	return object{isOpen: true, names: includeNames(includes), get: func(name string, wanted route) cty.Value {
		i := slices.Index(includeNames(includes), name)
		switch {
		case i < 0:
			return cty.DynamicVal
		case includes[i].blocked != nil:
			return unknown(includes[i].blocked)
		}
		return includes[i].config.asObject().value(wanted)
	}}
}

func includeNames(includes []include) (list []string) {
	for _, in := range includes {
		list = append(list, in.name)
	}
	return list
}
