package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/syntax"
)

// Owner names the unit that an override file replaces: an argument, or all nested blocks of one type.
// blocks encloses a place, outermost first, and argument is the one that the place is in, if any.
// A place that no override can replace, such as a top-level block's header, has the owner "".
func Owner(blocks []*hclsyntax.Block, argument string) string {
	if len(blocks) == 0 || len(blocks) == 1 && argument == "" {
		return ""
	}
	owner := addressOf(blocks[0])
	for depth := 1; depth < len(blocks); depth++ {
		if !mergesInside(blocks[:depth+1]) {
			nested := NestedType(blocks[depth])
			if owner == "terraform" && nested == "cloud" {
				nested = "backend" // Either replaces the other.
			}
			return owner + "." + clip(nested)
		}
		owner += "." + addressOf(blocks[depth])
	}
	if argument == "" {
		return owner
	}
	return owner + "." + clip(argument)
}

// mergesInside reports whether an override of the last of blocks changes only the arguments that it sets.
func mergesInside(blocks []*hclsyntax.Block) bool {
	switch top, nested := blocks[0].Type, blocks[1].Type; {
	case top == "terraform" && nested == "encryption":
		return len(blocks) <= 3
	case top == "terraform":
		return nested == "required_providers" && len(blocks) == 2
	default:
		return nested == "lifecycle" && len(blocks) == 2
	}
}

// ignoredInOverride reports whether OpenTofu accepts the argument in an override file, and then does not merge it.
func ignoredInOverride(owner string) bool {
	return strings.HasSuffix(owner, ".lifecycle.enabled") || strings.HasSuffix(owner, ".lifecycle.replace_triggered_by") ||
		strings.HasPrefix(owner, "provider.") && strings.HasSuffix(owner, ".for_each")
}

func addressOf(block *hclsyntax.Block) string {
	if labels := labelsOf(block); labels != "" {
		return clip(block.Type + "." + labels)
	}
	return clip(block.Type)
}

// labelsOf joins what tells a block from others of its type. For a provider, that includes its alias.
func labelsOf(block *hclsyntax.Block) string {
	labels := strings.Join(block.Labels, ".")
	if block.Type == "provider" {
		if alias, ok := syntax.Text(syntax.Argument(block, "alias")); ok {
			return labels + "." + alias
		}
	}
	return labels
}

// clip shortens a long name, because every match in the block holds a copy of it.
func clip(name string) string { return name[:min(len(name), 256)] }

// replaces notes the owners that the last of blocks sets.
func (e *extractor) replaces(blocks []*hclsyntax.Block) {
	body := blocks[len(blocks)-1].Body
	for _, attribute := range syntax.Attributes(body) {
		e.Replaces = append(e.Replaces, Owner(blocks, attribute.Name))
	}
	for _, nested := range body.Blocks {
		if inner := append(slices.Clip(blocks), nested); !mergesInside(inner) {
			e.Replaces = append(e.Replaces, Owner(inner, ""))
		} else if nested.Body != nil {
			e.replaces(inner)
		}
	}
}

// overrides is what a folder's override files do to its other files.
type overrides struct {
	// setters maps each owner to the last file that sets it.
	setters map[string]*File
	// names maps each declaration to the sum of its overrides. added is those that no other file has.
	names map[string]Name
	added []Name
	// partial is set if one of the files was past a limit.
	partial bool
}

var noOverrides overrides

// HasOverrides reports whether the module has an override file.
func (f *Folder) HasOverrides() bool {
	return len(f.Files) > 0 && f.Files[len(f.Files)-1].Kind == OverrideFile
}

func (f *Folder) overridden() *overrides {
	if !f.HasOverrides() {
		return &noOverrides
	}
	if f.overrides != nil {
		return f.overrides
	}
	o := &overrides{setters: map[string]*File{}, names: map[string]Name{}}
	first := slices.IndexFunc(f.Files, func(file *File) bool { return file.Kind == OverrideFile })
	var order []string
	for _, file := range f.Files[first:] {
		o.partial = o.partial || file.Fault.Text != "" && !file.Fault.Syntax
		for _, owner := range file.Replaces {
			o.setters[owner] = file
		}
		for name := range file.declarations() {
			earlier, seen := o.names[name.Text]
			o.names[name.Text] = earlier.merged(name)
			if !seen {
				order = append(order, name.Text)
			}
		}
	}
	based := map[string]bool{}
	for _, file := range f.Files[:first] {
		for name := range file.declarations() {
			if _, overridden := o.names[name.Text]; overridden {
				based[name.Text] = true
			}
		}
	}
	for _, text := range order {
		if !based[text] {
			o.added = append(o.added, o.names[text])
		}
	}
	f.overrides = o
	return o
}

// merged returns the declaration with an override of it applied.
func (n Name) merged(override Name) Name {
	if override.stated.Has(namesProvider) {
		n.Provider = override.Provider
	}
	n.Text, n.Traits, n.stated = override.Text, n.Traits&^override.stated|override.Traits, n.stated|override.stated
	return n
}

func (o *overrides) applyTo(name Name) Name {
	if override, found := o.names[name.Text]; found {
		return name.merged(override)
	}
	return name
}

func (o *overrides) replace(file *File, owner string) bool {
	last := o.setters[owner]
	return last != nil && last != file
}

// Replaced reports whether what file sets for an owner is not in force once the overrides are applied, or may not be.
func (f *Folder) Replaced(file *File, owner string) bool {
	switch {
	case !f.HasOverrides() || owner == "" || file.Kind == TestFile:
		return false
	case ignoredInOverride(owner):
		return file.Kind == OverrideFile
	}
	o := f.overridden()
	return o.partial && file.Kind != OverrideFile || o.replace(file, owner)
}

// merge applies an override to a module call.
func (c *Call) merge(override Call) {
	if override.Source != "" {
		c.Source, c.Span, c.file = override.Source, override.Span, override.file
	}
	if override.SetsVersion {
		c.Version, c.Versions = override.Version, override.Versions
	}
	c.Optional = c.Optional || override.Optional
}
