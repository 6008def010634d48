package pins

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/finding"
)

// mise's project files, lowest precedence first. In the second list, ENV stands for each name in MISE_ENV.
const (
	miseNames = ".config/mise/conf.d/*.toml .config/mise/config.toml .config/mise/mise.toml .config/mise.toml " +
		".mise/conf.d/*.toml .mise/config.toml mise/config.toml .rtx.toml mise.toml .mise.toml " +
		".config/mise/config.local.toml .config/mise/mise.local.toml .config/mise.local.toml " +
		".mise/config.local.toml mise/config.local.toml .rtx.local.toml mise.local.toml .mise.local.toml"
	miseEnvNames = ".config/mise/config.ENV.toml .config/mise.ENV.toml mise/config.ENV.toml mise.ENV.toml .mise/config.ENV.toml .mise.ENV.toml " +
		".config/mise/config.ENV.local.toml .config/mise.ENV.local.toml mise/config.ENV.local.toml mise.ENV.local.toml " +
		".mise/config.ENV.local.toml .mise.ENV.local.toml"
)

// miseFiles lists the project files that mise reads in a directory, highest precedence first.
func miseFiles(d *directory, getenv func(string) string) (paths []string) {
	folders := tree{".": d}
	add := func(name string) {
		folder, base := path.Split(name)
		in := folders.at(path.Clean(folder))
		switch {
		case in == nil:
		case base == "*.toml":
			entries, _ := os.ReadDir(in.path)
			for _, entry := range entries {
				if name := entry.Name(); strings.HasSuffix(name, ".toml") && name[0] != '.' {
					paths = append(paths, filepath.Join(in.path, name))
				}
			}
		case in.has(base):
			paths = append(paths, filepath.Join(in.path, base))
		}
	}
	if own := getenv("MISE_OVERRIDE_CONFIG_FILENAMES"); own != "" {
		for _, name := range filepath.SplitList(own) {
			add(name)
		}
	} else {
		for name := range strings.FieldsSeq(miseNames) {
			if add(name); name == "mise.toml" && getenv("MISE_DEFAULT_CONFIG_FILENAME") != "" {
				add(getenv("MISE_DEFAULT_CONFIG_FILENAME"))
			}
		}
	}
	environments := cmp.Or(getenv("MISE_ENV"), getenv("MISE_PROFILE"), getenv("MISE_ENVIRONMENT"))
	for environment := range strings.FieldsFuncSeq(environments, func(r rune) bool { return r == ',' }) {
		for name := range strings.FieldsSeq(miseEnvNames) {
			add(strings.Replace(name, "ENV", environment, 1))
		}
	}
	slices.Reverse(paths)
	return slices.DeleteFunc(paths, func(path string) bool { return isGlobal(path, getenv) })
}

// tree holds the folders below one directory that have been looked at, by their relative paths. A missing one is nil.
type tree map[string]*directory

func (t tree) at(folder string) *directory {
	d, known := t[folder]
	if parent := path.Dir(folder); !known && parent != folder {
		if in := t.at(parent); in != nil && in.has(path.Base(folder)) {
			d = list(filepath.Join(in.path, path.Base(folder)))
		}
		t[folder] = d
	}
	return d
}

// isGlobal reports whether a file holds one person's or one machine's defaults, which are no project's pin.
func isGlobal(path string, getenv func(string) string) bool {
	if sameFile(path, cmp.Or(getenv("MISE_GLOBAL_CONFIG_FILE"), getenv("MISE_CONFIG_FILE"))) {
		return true
	}
	folder := miseFolder(path)
	if filepath.Base(folder) != "mise" && getenv("MISE_CONFIG_DIR") == "" {
		return false
	}
	configHome := cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(cmp.Or(getenv("HOME"), getenv("USERPROFILE")), ".config"))
	return sameFile(folder, cmp.Or(getenv("MISE_CONFIG_DIR"), filepath.Join(configHome, "mise"))) || sameFile(folder, "/etc/mise")
}

// miseFolder is the folder that a file of mise's belongs to, which for one in conf.d is the folder above.
func miseFolder(path string) string {
	if folder := filepath.Dir(path); filepath.Base(folder) != "conf.d" {
		return folder
	}
	return filepath.Dir(filepath.Dir(path))
}

func sameFile(a, b string) bool {
	if b == "" {
		return false
	}
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}

// namesOpenTofu takes the tool's short name, and its long ones such as aqua:opentofu/opentofu or ubi:opentofu/opentofu[exe=tofu].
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

func isOff(text string) bool {
	return slices.Contains([]string{"0", "false", "no", "n", "off"}, strings.ToLower(text))
}

// miseRequest finds the first version of OpenTofu under [tools], which is the one that mise puts on PATH.
func (d *document) miseRequest() (*request, []Remark, error) {
	if !strings.Contains(d.text, "tofu") {
		return nil, nil, nil
	}
	values, syntaxErr := d.parseTOML()
	// Aliases give the tool, or one of its versions, another name.
	tools, versions, usesLock := map[string]bool{}, map[[2]string]string{}, true
	for _, v := range values {
		switch key := v.key; {
		case slices.Equal(key, []string{"settings", "lockfile"}):
			usesLock = !isOff(v.text)
		case len(key) < 2 || key[0] != "tool_alias" && key[0] != "alias" && key[0] != "plugins":
		case len(key) == 2 || key[2] == "backend":
			tools[key[1]] = namesOpenTofu(v.text)
		case len(key) == 4 && key[2] == "versions":
			versions[[2]string{key[1], key[3]}] = v.text
		}
	}
	var unfollowed []Remark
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
	return nil, unfollowed, nil
}
