package terragrunt

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

const (
	// StackFile makes a directory a stack, whose units Terragrunt generates in stackDir.
	StackFile = "terragrunt.stack.hcl"
	stackDir  = ".terragrunt-stack"
	// noStackDir is the argument that puts a unit beside the stack file.
	noStackDir = "no_dot_terragrunt_stack"
	// keepsItsPlace is the argument that makes a relative source start at the template, and not at its copy.
	keepsItsPlace = "update_source_with_cas"

	// The limits on one stack, which may have itself for a template.
	maxNesting    = 32
	maxComponents = 10_000
)

// stack is a stack file with all that it generates, through its nested stacks too.
type stack struct {
	*Reader
	// dir is as the caller wrote it.
	dir        string
	units      []Unit
	templates  []string
	components int
	// sources has the source of each generated directory whose template is remote.
	sources map[string]string
}

// component is a unit or stack block. Its arguments are evaluated where it was written.
type component struct {
	section
	// base is the absolute directory of the stack file that it is part of.
	base string
}

func (r *Reader) stack(dir string) *stack {
	s := &stack{Reader: r, dir: dir, sources: map[string]string{}}
	s.expand(r.Abs(dir), 0)
	return s
}

func (s *stack) expand(dir string, nesting int) {
	c := s.open(s.spell(filepath.Join(dir, StackFile), s.dir))
	c.listed = true // A stack's includes add blocks, and are not merged as a unit's are.
	components, blocked := c.components()
	if blocked != nil {
		s.giveUp(filepath.Join(dir, stackDir), "the stack cannot be worked out: "+blocked.String())
	}
	// All are planned first, since one may read another's files.
	var units, stacks []string
	for _, k := range components {
		s.components++
		if nesting == maxNesting || s.components > maxComponents {
			s.components = maxComponents // This stops the other branches too, which would hit the same limit.
			s.giveUp(filepath.Join(dir, stackDir), "the stack is nested more deeply, or has more units, than tofuw allows")
			break
		}
		switch target, unchecked := s.plan(k); {
		case unchecked != "":
			s.giveUp(target, unchecked)
		case target == "":
		case k.block.Type == "stack" && s.exists(filepath.Join(target, StackFile)):
			stacks = append(stacks, target)
		default:
			units = append(units, target)
		}
	}
	for _, target := range units {
		unit, c := s.unit(s.spell(target, s.dir), false)
		if c != nil {
			unit.Constraint = s.open(c.original).constraint()
		}
		s.add(unit)
	}
	for _, target := range stacks {
		s.expand(target, nesting+1)
	}
}

// components lists the blocks of a stack file and of what it includes. An autoinclude replaces those of the same name.
func (c *config) components() (components []component, blocked *Obstacle) {
	add := func(l layer) {
		if l.blocked != nil {
			blocked = cmp.Or(blocked, l.blocked)
			return
		}
		earlier := len(components)
		for _, block := range l.body.Blocks {
			if block.Type != "unit" && block.Type != "stack" {
				continue
			}
			k := component{l.blockSection(block), c.dir}
			if i := slices.IndexFunc(components[:earlier], k.hasNameOf); i >= 0 {
				components[i] = k
			} else {
				components = append(components, k)
			}
		}
	}
	add(c.asLayer())
	for _, block := range syntax.Blocks(c.body(), "include") {
		in := c.include(block)
		if in.blocked != nil {
			add(layer{blocked: in.blocked})
			continue
		}
		in.config.outer, in.config.path = c, c.path
		add(in.config.asLayer())
	}
	if added, found := c.autoinclude(stackAutoinclude); found {
		if added.outer == nil && added.dir == c.dir {
			added.outer = c
		}
		add(added)
	}
	return components, blocked
}

func (k component) hasNameOf(other component) bool {
	return k.block.Type == other.block.Type && slices.Equal(k.block.Labels, other.block.Labels)
}

// plan notes what a component generates, and returns where. That is nowhere if it is disabled, or has nothing to run.
func (s *stack) plan(k component) (target, unchecked string) {
	s.budget, s.latest = budget{}, nil
	target, blocked := k.target()
	enabled, undecided := k.textOf("enabled")
	p, unchecked := s.template(k, target)
	if p != nil && !p.isFetched {
		s.templates = append(s.templates, p.template)
	}
	blocked = cmp.Or(blocked, undecided)
	switch {
	case enabled == "false":
		return "", ""
	case blocked != nil:
		return target, "the " + k.block.Type + " cannot be worked out: " + blocked.String()
	case p == nil:
		return target, unchecked
	}
	p.values = k.argument(valuesName)
	if blocks := syntax.Blocks(k.block.Body, "autoinclude"); len(blocks) > 0 {
		p.autoinclude = layer{config: k.config, body: blocks[0].Body}
	}
	if s.planned == nil {
		s.planned = map[string]*plan{}
	}
	s.planned[target] = p
	// Where Terragrunt does not insist on a unit's file, a template may be only files for the others to read.
	_, isUnit := s.UnitFile(target)
	if !isUnit && !s.exists(filepath.Join(target, StackFile)) && (k.says("no_validation") || k.says(noStackDir)) {
		return "", ""
	}
	return target, ""
}

// target is the directory that is generated. If that is not known, the block's name stands in for its path.
func (k component) target() (string, *Obstacle) {
	base := filepath.Join(k.base, stackDir)
	path, blocked := k.textOf("path")
	isBeside, undecided := k.textOf(noStackDir)
	blocked = cmp.Or(blocked, undecided)
	if blocked == nil && !filepath.IsLocal(path) {
		blocked = k.obstacle(k.at, "its path does not lie in the stack")
	}
	if slices.ContainsFunc(k.block.Body.Blocks, func(block *hclsyntax.Block) bool { return block.Type == "expansion" }) {
		blocked = k.obstacle(k.at, "tofuw does not follow an expansion block")
	}
	if blocked != nil {
		return filepath.Join(base, filepath.Clean("/"+syntax.Label(k.block))), blocked
	}
	if isBeside == "true" {
		base = k.base
	}
	return filepath.Join(base, path), nil
}

// template finds the directory that a component copies to target, or else says why it cannot.
func (s *stack) template(k component, target string) (p *plan, unchecked string) {
	text, blocked := k.textOf("source")
	if blocked != nil {
		return nil, "its template cannot be worked out: " + blocked.String()
	}
	start, outer := k.base, s.planned[k.base]
	if k.says(keepsItsPlace) {
		start = s.origin(start)
	}
	subject := "its template (" + k.place(k.expression("source").Range()).String() + ") "
	from := s.parseSource(s.mapped(text), start)
	if from.local != "" {
		path := filepath.Join(from.local, from.subdir)
		dir := s.origin(path)
		if text == "" || !safefile.IsDir(dir) {
			return nil, subject + "is not a directory"
		}
		return &plan{template: dir, isFetched: outer != nil && outer.isFetched && (dir != path || start != k.base)}, ""
	}
	s.sources[target] = from.remote
	dir, unseen := "", "is remote"
	if s.RemoteTemplate != nil {
		dir, unseen = s.RemoteTemplate(from.remote)
	}
	if dir == "" {
		return nil, subject + unseen
	}
	return &plan{template: s.Abs(dir), isFetched: true}, ""
}

// giveUp reports a directory as a unit of which nothing is known. It may stand for a whole stack.
func (s *stack) giveUp(target, why string) {
	dir := s.spell(target, s.dir)
	s.add(Unit{Dir: dir, LockDir: dir, Unchecked: why})
}

func (s *stack) add(unit Unit) {
	copied, isFetched := s.copiedAround(s.Abs(unit.Dir), s.Abs(s.dir))
	for _, dir := range copied {
		unit.Copied = append(unit.Copied, s.spell(dir, s.dir))
	}
	for dir := s.Abs(unit.Dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if source, isRemote := s.sources[dir]; isRemote {
			unit.RemoteTemplates = append(unit.RemoteTemplates, source)
		}
	}
	unit.Stack, unit.IsFetched = s.dir, isFetched
	s.units = append(s.units, unit)
}
