// Package config loads a configuration as each OpenTofu release would read it.
//
// Every file is reduced to facts that depend on nothing but its bytes, and only those are
// remembered. Load then applies what a file cannot know: masking, overrides and module calls.
// The package validates nothing: what OpenTofu would reject for its own reasons is ignored.
package config

import (
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
	"tofuw/internal/wire"
)

// Facts is all that is kept of one file.
type Facts struct {
	Fault syntax.Fault
	// Substantial is set if the file does more than state versions.
	Substantial bool
	Constraints []Constraint
	Calls       []Call
	Backends    []BackendBlock
	// names is the file's declarations, which stay encoded: they are most of the facts, and seldom looked at.
	names     string
	nameCount int
	// providers is the file's mentions of providers, encoded likewise.
	providers string
	// Replaces lists the owners (see Owner) that an override file sets.
	Replaces []string
	Ignores  []Ignore

	// matches and Includes come from the Scanner. The matches stay encoded too.
	matches    string
	matchCount int
	Includes   []Include
	// weight is what the facts count against the loader's limit. See weightSince.
	weight int
}

// Constraint is a required_version, or the opentofu argument of a language block.
type Constraint struct {
	Language bool
	Text     string
	// Invalid says why the constraint cannot be read. Allowed is then empty.
	Invalid string
	Allowed release.Set
	Span    syntax.Span
}

// Call is a module block, or the module of a test's run block.
type Call struct {
	Name string
	// Source is empty if the call sets none. Of a remote source, only a digest is kept: see sourceID.
	Source Pattern
	// Version is empty if the call sets none, or null, which SetsVersion tells apart. Versions is what it admits.
	Version     string
	Versions    release.Set
	SetsVersion bool
	// Optional is set when count, for_each or enabled may leave the module out.
	Optional bool
	// Span is the block's header in file. The file is not remembered, but set as the call is followed.
	Span syntax.Span
	file *File
}

// Name is something that a file declares: "var.x", "local.x", "module.x", "aws_vpc.x",
// "data.aws_vpc.x", "provider.aws", "provider.aws.alias" or "required_providers.aws".
type Name struct {
	Text string
	// Provider is the source of a required provider, or the aliased provider that a resource asks for.
	Provider string
	Traits   Traits
	// stated is the traits that the declaration decides, for or against. An override leaves the others as they were.
	stated Traits
}

// Traits is what the rules need to know of a declaration. Values themselves are not kept.
type Traits uint16

// The traits.
const (
	Sensitive Traits = 1 << iota
	Ephemeral
	Const
	DefaultsToNull
	ObjectTyped
	// Truthy is a local value written as true or as a collection with items; Falsy is its opposite.
	// A resource or a module call is Truthy if it certainly has an instance.
	Truthy
	Falsy
	// DestroyFalse is a resource with destroy = false.
	DestroyFalse
	// Configured is a provider block that sets arguments.
	Configured
	// Validated is a variable that has a validation block.
	Validated
	// namesProvider stands for Provider among the traits that a declaration states.
	namesProvider
)

// Has reports whether any of the traits is present.
func (t Traits) Has(traits Traits) bool { return t&traits != 0 }

// BackendBlock is a backend or cloud block, or a -backend-config file, which has no type.
type BackendBlock struct {
	Type     string
	Span     syntax.Span
	Settings []Setting
}

// Setting is one argument of a backend. The keys of an object follow it as "name.key".
type Setting struct {
	Name string
	// Known is set for a constant. Value is kept only for settings that are never secret, and of an endpoint only its host.
	Known, Empty bool
	Value        string
	Place        finding.Place
}

// Ignore is a "tofuw:ignore RULE" comment and the lines that it covers.
type Ignore struct {
	Rule     string
	From, To int
}

// Reach says how surely OpenTofu evaluates an expression.
type Reach uint8

const (
	// Evaluated is certain, given the condition's Local if it names one.
	Evaluated Reach = iota
	// Possible depends on values.
	Possible
	// Sheltered is inside try or can, which swallow a failure.
	Sheltered
	// Unreached is never evaluated.
	Unreached
)

// Condition says when OpenTofu evaluates an expression.
type Condition struct {
	Reach Reach
	// Local names a declaration, mostly a local value, that has to be Truthy, or Falsy if Negated.
	Local   string
	Negated bool
	// Owner is the argument or nested block that holds the expression.
	Owner string
}

// Include is a call to templatefile.
type Include struct {
	Path      Pattern
	Condition Condition
}

func (f *Facts) code(c *wire.Coder) {
	wire.String(&f.Fault.Text, c)
	codeSpan(&f.Fault.Span, c)
	wire.Bool(&f.Fault.Syntax, c)
	wire.Bool(&f.Substantial, c)
	wire.Slice(&f.Constraints, c, (*Constraint).code)
	wire.Slice(&f.Calls, c, (*Call).code)
	wire.String(&f.names, c)
	wire.Number(&f.nameCount, c)
	wire.String(&f.providers, c)
	wire.Slice(&f.Backends, c, (*BackendBlock).code)
	wire.Slice(&f.Replaces, c, wire.String)
	wire.Slice(&f.Ignores, c, (*Ignore).Code)
	wire.String(&f.matches, c)
	wire.Number(&f.matchCount, c)
	wire.Slice(&f.Includes, c, (*Include).code)
	wire.Number(&f.weight, c)
}

func codeSpan(s *syntax.Span, c *wire.Coder) {
	wire.Number(&s.Line, c)
	wire.Number(&s.Column, c)
	wire.Number(&s.Length, c)
}

func (k *Constraint) code(c *wire.Coder) {
	wire.Bool(&k.Language, c)
	wire.String(&k.Text, c)
	wire.String(&k.Invalid, c)
	wire.Slice(&k.Allowed, c, wire.Number)
	codeSpan(&k.Span, c)
}

func (m *Call) code(c *wire.Coder) {
	wire.String(&m.Name, c)
	wire.String(&m.Source, c)
	wire.String(&m.Version, c)
	wire.Slice(&m.Versions, c, wire.Number)
	wire.Bool(&m.SetsVersion, c)
	wire.Bool(&m.Optional, c)
	codeSpan(&m.Span, c)
}

func (n *Name) code(c *wire.Coder) {
	wire.String(&n.Text, c)
	wire.String(&n.Provider, c)
	wire.Number(&n.Traits, c)
	wire.Number(&n.stated, c)
}

func (b *BackendBlock) code(c *wire.Coder) {
	wire.String(&b.Type, c)
	codeSpan(&b.Span, c)
	wire.Slice(&b.Settings, c, (*Setting).code)
}

func (s *Setting) code(c *wire.Coder) {
	wire.String(&s.Name, c)
	wire.Bool(&s.Known, c)
	wire.Bool(&s.Empty, c)
	wire.String(&s.Value, c)
	codeSpan(&s.Place.Span, c)
}

// Code writes or reads the directive, for whoever remembers it.
func (i *Ignore) Code(c *wire.Coder) {
	wire.String(&i.Rule, c)
	wire.Number(&i.From, c)
	wire.Number(&i.To, c)
}

func (g *Condition) code(c *wire.Coder) {
	wire.Number(&g.Reach, c)
	wire.String(&g.Local, c)
	wire.Bool(&g.Negated, c)
	wire.String(&g.Owner, c)
}

func (i *Include) code(c *wire.Coder) {
	wire.String(&i.Path, c)
	i.Condition.code(c)
}
