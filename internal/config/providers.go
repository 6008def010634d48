package config

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/finding"
	"tofuw/internal/syntax"
	"tofuw/internal/wire"
)

// UnknownSource stands for a provider's source that is computed, as when Terragrunt generates it. It is not a valid address.
const UnknownSource = "?"

// mention is a place where a file names a provider, or implies one.
// Of a file's resources, only the first of each provider is kept.
type mention struct {
	local, source, versions string
	// declares is set for an entry of required_providers.
	declares bool
	// owner is the argument that an override file would replace it by (see Owner).
	owner string
	span  syntax.Span
}

func (m *mention) code(c *wire.Coder) {
	wire.String(&m.local, c)
	wire.String(&m.source, c)
	wire.String(&m.versions, c)
	wire.Bool(&m.declares, c)
	wire.String(&m.owner, c)
	codeSpan(&m.span, c)
}

// mentions gathers those of one file.
type mentions struct {
	wire.Coder
	implied map[string]bool
}

func (e *extractor) mention(m mention, at hcl.Range) {
	if !m.declares && m.versions == "" {
		if m.local == "" || e.mentions.implied[m.local] {
			return
		}
		if e.mentions.implied == nil {
			e.mentions.implied = map[string]bool{}
		}
		e.mentions.implied[m.local] = true
	}
	m.span, e.namesWeight = e.Span(at), e.namesWeight+entryWeight+len(m.local)+len(m.source)+len(m.versions)
	m.code(&e.mentions.Coder)
}

// providersIn notes what init would install for a top-level block.
func (e *extractor) providersIn(block *hclsyntax.Block) {
	path := []*hclsyntax.Block{block}
	switch block.Type {
	case "terraform":
		for _, required := range syntax.Blocks(block.Body, "required_providers") {
			for _, entry := range syntax.Attributes(required.Body) {
				m := mention{local: entry.Name, declares: true, owner: Owner(append(path, required), entry.Name)}
				m.versions, _ = syntax.Text(entry.Expr) // The old form, which has no source.
				for _, item := range syntax.Items(entry.Expr) {
					switch key, _ := syntax.Text(item.KeyExpr); key {
					case "source":
						source, _ := syntax.Text(item.ValueExpr)
						m.source = cmp.Or(source, UnknownSource)
					case "version":
						m.versions, _ = syntax.Text(item.ValueExpr)
					}
				}
				e.mention(m, entry.NameRange)
			}
		}
	case "provider":
		m := mention{local: syntax.Label(block)}
		m.versions, _ = syntax.Text(syntax.Argument(block, "version"))
		if m.versions != "" {
			m.owner = Owner(path, "version")
		}
		e.mention(m, e.LabelledHeader(block))
	case "check":
		for _, data := range syntax.Blocks(block.Body, "data") {
			e.providersIn(data)
		}
	case "resource", "data", "ephemeral", "import":
		resourceType := syntax.Label(block)
		if target := syntax.AddressOf(syntax.Argument(block, "to")).Names; block.Type == "import" && len(target) > 1 {
			resourceType = target[len(target)-2]
		}
		local, _, _ := strings.Cut(resourceType, "_")
		if named := syntax.AddressOf(syntax.Argument(block, "provider")).Names; len(named) > 0 {
			local = named[0]
		} else if e.kind == OverrideFile {
			return // The block that it overrides decides.
		}
		e.mention(mention{local: local, owner: Owner(path, "provider")}, e.Header(block))
	}
}

// ProviderUse is a place that makes init install a provider.
type ProviderUse struct {
	// Source is as it is written, or else the provider's local name. Versions is the constraint there, if any.
	Source, Versions string
	// Implied is set if the module does not declare the provider.
	Implied bool
	Place   finding.Place
	Ignores []Ignore
}

// ProviderUses yields the uses in every module, the root's first.
func (v *View) ProviderUses() iter.Seq[ProviderUse] {
	return func(yield func(ProviderUse) bool) {
		// A generated file that was not seen, or one that could not be read, may hold a declaration.
		whole := !v.Lacks(GeneratedFile)
		for i, module := range v.Modules {
			var uses []ProviderUse
			if i == 0 {
				uses = module.providerUses(slices.Concat(module.Files, v.Tests), whole)
			} else {
				if module.uses.Load() == nil {
					module.uses.Store(new(module.providerUses(module.Files, true)))
				}
				uses = *module.uses.Load()
			}
			for _, use := range uses {
				if !yield(use) {
					return
				}
			}
		}
	}
}

// providerUses lists those of a module's files, the declarations first.
func (f *Folder) providerUses(files []*File, whole bool) (uses []ProviderUse) {
	var others []ProviderUse
	sources := map[string]string{}
	for _, file := range files {
		whole = whole && (file.Fault.Text == "" || file.Kind == TestFile)
		for m := range wire.Items(file.providers, (*mention).code) {
			use := ProviderUse{
				Source: cmp.Or(m.source, m.local), Versions: m.versions, Place: file.At(m.span), Ignores: file.Ignores,
			}
			switch {
			case f.Replaced(file, m.owner):
			case m.declares:
				uses, sources[m.local] = append(uses, use), use.Source
			default:
				others = append(others, use)
			}
		}
	}
	for _, use := range others {
		if source, declared := sources[use.Source]; !declared && whole || declared && use.Versions != "" {
			use.Source, use.Implied = cmp.Or(source, use.Source), !declared
			uses = append(uses, use)
		}
	}
	return uses
}
