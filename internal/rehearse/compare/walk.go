package compare

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// trio is one thing as the old program, the new one, and the old one's second plan have it.
type trio[T any] struct{ from, to, second T }

func alike(name string) trio[string] { return trio[string]{name, name, name} }

// walk finds the paths at which two values differ.
type walk struct {
	// shallow stops paths at the attribute's name. The keys of a sensitive map are secret,
	// and providers copy them to attributes that are not marked as sensitive.
	shallow bool
	paths   []string
	// valuesDiffer is set if any of the paths differs in more than its sensitivity.
	valuesDiffer, noise bool
}

// values compares from with to. Any of the three may be absent.
func (w *walk) values(path []string, v trio[*value]) {
	switch {
	case reflect.DeepEqual(v.from, v.to):
	case reflect.DeepEqual(v.to, v.second):
		w.noise = true // Something changed between the plans.
	case v.from == nil || v.to == nil || v.from.Form != v.to.Form:
		w.report(path, true)
	case v.from.Form == listForm && v.second != nil && w.shuffled(path, v):
	case len(v.from.Parts)+len(v.to.Parts) > 0:
		w.parts(path, v)
	default:
		differs := v.from.Scalar != v.to.Scalar
		if differs && v.second != nil && v.second.Form == v.from.Form &&
			isNoise(v.from.Form, texts{v.from.Scalar, v.to.Scalar, v.second.Scalar}) {
			differs, w.noise = false, true
		}
		if differs || v.from.Sensitive != v.to.Sensitive {
			w.report(path, differs)
		}
	}
}

func (w *walk) parts(path []string, v trio[*value]) {
	second := cmp.Or(v.second, &value{})
	if second.Form != v.from.Form {
		second = &value{Form: v.from.Form}
	}
	for _, name := range align(v.from.names(), v.to.names(), second.names()) {
		part := trio[*value]{v.from.Parts[name.from], v.to.Parts[name.to], second.Parts[name.second]}
		if v.second != second && part.to == nil {
			// The second plan has no such object, which is no evidence that a missing part is noise.
			part.second = part.from
		}
		w.noise = w.noise || name.from != name.to
		w.values(append(path, step(v.from.Form, name.to, len(path) == 0)), part)
	}
}

// shuffled compares lists without regard to order, if the old program's own two plans have an element in different places.
// A set does that when it holds something random. It returns false, having done nothing, for other lists.
func (w *walk) shuffled(path []string, v trio[*value]) bool {
	if v.second.Form != listForm || reflect.DeepEqual(v.from, v.second) {
		return false
	}
	from, second := v.from.spelledElements(), v.second.spelledElements()
	inFrom, inSecond := slices.Sorted(slices.Values(from)), slices.Sorted(slices.Values(second))
	steady := func(element string) bool { return has(inFrom, element) && has(inSecond, element) }
	moved := false
	for i, element := range from {
		moved = moved || steady(element) && (i >= len(second) || second[i] != element)
	}
	if !moved {
		return false
	}
	// An element that both old plans have is matched by its contents. The others are matched in order.
	unordered := func(list *value) *value {
		set, seen := object(map[string]*value{}), map[string]int{}
		for i, element := range list.spelledElements() {
			if !steady(element) {
				element = ""
			}
			seen[element]++
			set.Parts[strconv.Itoa(seen[element])+element] = list.Parts[strconv.Itoa(i)]
		}
		return set
	}
	var elements walk
	elements.values([]string{"set"}, trio[*value]{unordered(v.from), unordered(v.to), unordered(v.second)})
	w.noise = true
	if len(elements.paths) > 0 {
		w.report(path, elements.valuesDiffer)
	}
	return true
}

// step spells out one step of a path.
func step(in form, name string, first bool) string {
	switch {
	case first:
		return name
	case in == listForm:
		return "[" + name + "]"
	case hclsyntax.ValidIdentifier(name):
		return "." + name
	}
	return "[" + strconv.Quote(name) + "]"
}

func (w *walk) report(path []string, valuesDiffer bool) {
	w.valuesDiffer = w.valuesDiffer || valuesDiffer
	if w.shallow {
		path = path[:1]
	}
	if text := strings.Join(path, ""); len(w.paths) < maxAttributes && !slices.Contains(w.paths, text) {
		w.paths = append(w.paths, text)
	}
}

// align says which names in three sorted lists stand for the same thing. Usually equal names do. But if the old
// program's second plan renamed some things, as with keys made from the time, those are paired in order.
func align(from, to, second []string) (aligned []trio[string]) {
	gone, come, fresh := without(from, second), without(second, from), without(without(to, from), second)
	taken := map[string]bool{}
	for i := 0; i < len(gone) && len(gone) == len(come); i++ {
		names := trio[string]{gone[i], gone[i], come[i]}
		switch {
		case has(to, gone[i]):
		case has(to, come[i]):
			names.to = come[i]
		case len(fresh) > 0 && (texts{gone[i], fresh[0], come[i]}).excused():
			names.to, fresh = fresh[0], fresh[1:]
		}
		aligned, taken[names.from], taken[names.to] = append(aligned, names), true, true
	}
	for _, name := range slices.Concat(from, without(to, from)) {
		if !taken[name] {
			aligned = append(aligned, alike(name))
		}
	}
	return aligned
}

func has(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

func without(names, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return has(sorted, name) })
}
