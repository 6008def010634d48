package pins

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tofuw/internal/finding"
)

// namesOpenTofu takes the tool's short name, and its long ones such as aqua:opentofu/opentofu or
// ubi:opentofu/opentofu[exe=tofu].
func namesOpenTofu(tool string) bool {
	tool, _, _ = strings.Cut(tool, "[")
	tool = strings.TrimSuffix(strings.TrimSuffix(tool, "/"), ".git")
	switch tool[strings.LastIndexAny(tool, ":/")+1:] {
	case "opentofu", "asdf-opentofu", "vfox-opentofu", "mise-opentofu":
		return true
	}
	return false
}

// unknownTool is what people try first, and neither mise nor asdf knows.
const unknownTool = "tofu"

func unknownToolRemark(place finding.Place) Remark {
	return Remark{place, "this is not followed as a pin, since mise and asdf have no tool called tofu", "Call it opentofu"}
}

// miseRequest finds the first version of OpenTofu under [tools] that is for this platform, which is the
// one that mise puts on PATH.
func (d *document) miseRequest() (*request, []Remark, error) {
	if !strings.Contains(d.text, "tofu") {
		return nil, nil, nil
	}
	values, syntaxErr := d.parseTOML()
	// Aliases give the tool, or one of its versions, another name.
	tools, versions, usesLock := map[string]bool{}, map[[2]string]string{}, true
	// isForHere has the entries that the option os limits to some platforms.
	type entry struct {
		tool  string
		table int
	}
	isForHere := map[entry]bool{}
	for _, v := range values {
		switch key := v.key; {
		case slices.Equal(key, []string{"settings", "lockfile"}):
			usesLock = !isOff(v.text)
		case len(key) == 3 && key[0] == "tools" && key[2] == "os":
			isForHere[entry{key[1], v.table}] = isForHere[entry{key[1], v.table}] || isThisPlatform(v.text)
		case len(key) < 2 || key[0] != "tool_alias" && key[0] != "alias" && key[0] != "plugins":
		case len(key) == 2 || key[2] == "backend":
			tools[key[1]] = namesOpenTofu(v.text)
		case len(key) == 4 && key[2] == "versions":
			versions[[2]string{key[1], key[3]}] = v.text
		}
	}
	var unfollowed []Remark
	var foreign *request
	for _, v := range values {
		if len(v.key) < 2 || len(v.key) > 3 || v.key[0] != "tools" || v.kind == tomlHeader {
			continue
		}
		tool, r := v.key[1], &request{span: v.span, text: v.text}
		if !tools[tool] && !namesOpenTofu(tool) {
			if tool == unknownTool && unfollowed == nil {
				unfollowed = []Remark{unknownToolRemark(d.place(v.start))}
			}
			continue
		}
		if applies, isLimited := isForHere[entry{tool, v.table}]; isLimited && !applies && len(v.key) == 3 {
			// mise then has no tofu of its own, and takes none from further up.
			foreign = &request{span: v.span, text: systemPin, isForeign: true}
			continue
		}
		switch field := v.key[len(v.key)-1]; {
		case len(v.key) == 2 || field == "version":
			r.text = cmp.Or(versions[[2]string{tool, v.text}], v.text)
		case field == "prefix":
			r.text = "prefix:" + v.text
		case field == "ref" || field == "path":
			return nil, nil, cannotFollow(d.place(v.start).String(), field+":"+v.text)
		default:
			continue
		}
		if v.kind != tomlString {
			return nil, nil, fmt.Errorf("%s: the version of %s is not a string\nPut it in quotes", d.place(v.start), tool)
		}
		if usesLock {
			r.lockedAs = tool
		}
		return r, nil, nil
	}
	if syntaxErr != nil && strings.Contains(d.text, "opentofu") {
		return nil, nil, syntaxErr // The pin may lie beyond it.
	}
	return foreign, unfollowed, nil
}
