package terragrunt

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"tofuw/internal/syntax"
)

// Needs returns the absolute paths that Terragrunt reads for the unit in dir, as far as tofuw can work them out:
// that directory, its local source and the files that it includes, and the same for each unit that it depends on.
func (r *Reader) Needs(dir string) (paths []string) {
	units := []string{r.Abs(dir)}
	for i := 0; i < len(units) && i < maxSearched; i++ {
		unit, c := r.unit(units[i], i == 0)
		if c == nil {
			continue
		}
		if unit.Module != "" && unit.Module != unit.WorkingCopy {
			paths = append(paths, unit.Module)
		}
		for _, dependency := range c.dependencies() {
			if !slices.Contains(units, dependency) {
				units = append(units, dependency)
			}
		}
		paths = append(paths, c.consulted...)
	}
	return append(paths, units...)
}

// dependencies returns the directories that the dependency and dependencies blocks name.
func (c *config) dependencies() (dirs []string) {
	for l := range c.layers("dependenc") {
		if l.blocked != nil {
			continue
		}
		for _, block := range syntax.Blocks(l.body, "dependency") {
			if path, _ := l.text(block.Body.Attributes["config_path"]); path != "" {
				dirs = append(dirs, within(c.dir, path))
			}
		}
		for _, block := range syntax.Blocks(l.body, "dependencies") {
			for _, path := range knownTexts(l.blockSection(block).argument("paths")) {
				dirs = append(dirs, within(c.dir, path))
			}
		}
	}
	return dirs
}

// knownTexts returns the strings in a list, without those that only Terragrunt can work out.
func knownTexts(list cty.Value) (texts []string) {
	list, _ = list.UnmarkDeep()
	for _, value := range cty.DeepValues(list) {
		if value.Type() == cty.String && value.IsKnown() && !value.IsNull() {
			texts = append(texts, value.AsString())
		}
	}
	return texts
}
