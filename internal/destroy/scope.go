package destroy

import (
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// scope is how a command line narrows a destroy.
type scope struct {
	// named is the addresses of -target or, if excludes is set, of -exclude. OpenTofu refuses a mixture.
	named    []address
	excludes bool
	// unknown is set if tofuw cannot tell which instances the destroy covers.
	unknown bool
	// refreshes is unset by -refresh=false.
	refreshes bool
}

func scopeOf(call *cmdline.Call) scope {
	s := scope{unknown: call.PlanFile() != "", refreshes: !call.Is("refresh", false)}
	for _, flag := range call.Flags {
		kind, inFile := strings.CutSuffix(flag.Name, "-file")
		if kind != "target" && kind != "exclude" {
			continue
		}
		s.excludes = kind == "exclude"
		if inFile {
			s.addFile(call.Path(flag.Value))
		} else {
			s.add(flag.Value)
		}
	}
	return s
}

func (s *scope) add(text string) {
	named := parseAddress(text)
	s.named = append(s.named, named)
	s.unknown = s.unknown || named == nil
}

func (s *scope) addFile(path string) {
	if cmdline.ReadsOnce(path) {
		s.unknown = true
		return
	}
	text, err := safefile.Read(path, syntax.MaxSize)
	s.unknown = s.unknown || err != nil
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") {
			s.add(line)
		}
	}
}

func (s scope) names(in instance) bool {
	return slices.ContainsFunc(s.named, func(named address) bool { return named.contains(in.address) })
}

// entangled lists the resources that share the fate of the named ones: what depends on a target
// is destroyed with it, and what an excluded resource depends on stays with it.
func (s scope) entangled(instances []instance) map[string]bool {
	if len(s.named) == 0 {
		return nil
	}
	neighbours := map[string][]string{}
	var queue []string
	for _, in := range instances {
		if s.names(in) {
			queue = append(queue, in.resourceInState)
		}
		for _, dependency := range in.Dependencies {
			from, to := dependency.Value(), in.resourceInState
			if s.excludes {
				from, to = to, from
			}
			neighbours[from] = append(neighbours[from], to)
		}
	}
	reached := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, resource := range neighbours[queue[0]] {
			if !reached[resource] {
				reached[resource] = true
				queue = append(queue, resource)
			}
		}
	}
	return reached
}

// covers reports whether the destroy reaches an instance, and whether the refresh before it does.
// The state's dependencies have no instance keys, so an instance that only they bring in is never certain.
func (s scope) covers(in instance, entangled bool) (destroyed, refreshed answer) {
	switch {
	case s.unknown:
		destroyed, refreshed = maybe, maybe
	case len(s.named) == 0, s.names(in) && !s.excludes:
		destroyed, refreshed = yes, yes
	case s.names(in):
	case entangled:
		destroyed, refreshed = maybe, maybe
	case s.excludes:
		// The refresh leaves out whatever the configuration makes depend on an excluded resource.
		destroyed, refreshed = yes, maybe
	}
	return destroyed, min(refreshed, certainly(s.refreshes))
}
