package rehearse

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
	"tofuw/internal/terragrunt"
)

// checkout is a private copy of a whole repository, for Terragrunt to work in. No link leads out of it but that to git's history.
//
// Only Terragrunt knows which files a unit reads. So each file that would have it run a command is replaced
// by one that gives the stand-in a reason to stop, which reaches every unit that reads the file, by whatever way.
type checkout struct {
	stage
	real string
}

// checkoutOf returns the copy that holds a unit. Units of one repository share it.
func (r *run) checkoutOf(ctx context.Context, unit string, getenv func(string) string) (*checkout, error) {
	top := topOf(unit, getenv)
	once, _ := r.checkouts.LoadOrStore(top, sync.OnceValues(func() (*checkout, error) {
		dir, err := r.folder.makeDir()
		if err != nil {
			return nil, err
		}
		c := &checkout{stage: stage{top: dir}, real: top}
		return c, copyTree(top, c.at(top), func(path, target string, entry fs.DirEntry) error {
			if path == r.folder.path {
				return fs.SkipDir
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			return c.add(path, target, entry)
		})
	}))
	return once.(func() (*checkout, error))()
}

// topOf is a unit's repository. Outside any, it is the directory that holds its local source and the files that it may include.
func topOf(unit string, getenv func(string) string) string {
	top, module := unit, terragrunt.Open(unit, getenv).Module
	for dir := unit; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if safefile.Exists(filepath.Join(dir, ".git")) {
			return dir
		}
		if safefile.Exists(filepath.Join(dir, "root.hcl")) || safefile.Exists(filepath.Join(dir, "terragrunt.hcl")) || holds(dir, module) && !holds(top, module) {
			top = dir
		}
	}
	return top
}

func (c *checkout) add(path, target string, entry fs.DirEntry) error {
	switch name := entry.Name(); {
	case entry.IsDir() && name == ".git":
		if err := link(path, target); err != nil {
			return err
		}
		return fs.SkipDir
	case entry.IsDir() && name == terragrunt.CacheDir:
		if err := c.takeFromCache(path); err != nil {
			return err
		}
		return fs.SkipDir
	case entry.IsDir() && isBulky(name):
		return fs.SkipDir
	case entry.IsDir():
		return os.MkdirAll(target, 0o755)
	case safefile.Exists(target): // takeFromCache has put it there.
		return nil
	case entry.Type() == fs.ModeSymlink:
		if destination, _ := os.Readlink(path); filepath.IsAbs(destination) {
			return link(c.at(destination), target)
		}
		return copyEntry(path, target, entry)
	}
	if word, line := commandIn(path); word != "" {
		return c.refuse(path, fmt.Sprintf("%s (%s:%d) runs a command, and tofuw cannot know what that writes", word, c.name(path), line))
	}
	return c.copy(path)
}

func (c *checkout) name(path string) string {
	return strings.TrimPrefix(path, c.real+string(filepath.Separator))
}

// refuse replaces a file. The text does the same as a configuration and as a template; in hex, the reason needs no quoting in either.
func (c *checkout) refuse(path, reason string) error {
	stop := fmt.Sprintf(`${run_cmd("tofu", "%s", "%x")}`, refusal, reason)
	text := `locals { refused = "` + stop + `" }`
	if filepath.Ext(path) == ".json" {
		text = fmt.Sprintf(`{"locals": {"refused": %q}}`, stop)
	}
	return safefile.Write(c.at(path), []byte(text))
}

// takeFromCache puts local state beside its unit, from where Terragrunt copies it to the new cache.
func (c *checkout) takeFromCache(cache string) error {
	var states []string
	selected := false
	_ = filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && isBulky(entry.Name()) && path != cache {
			workspace, _ := safefile.Read(filepath.Join(path, "environment"), syntax.MaxSize)
			selected = selected || len(workspace) > 0 && string(workspace) != "default"
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".tfstate" {
			states = append(states, path)
		}
		return nil
	})
	unit := filepath.Dir(cache)
	if selected || len(states) > 1 {
		return c.refuse(filepath.Join(unit, "terragrunt.hcl"), c.name(cache)+" holds a choice of workspace or more than one state, which a fresh cache would lack")
	}
	if len(states) == 0 {
		return nil
	}
	return copyTree(states[0], c.at(filepath.Join(unit, filepath.Base(states[0]))), func(path, target string, entry fs.DirEntry) error {
		_ = os.Remove(target) // The state in the cache is the one in use.
		return copyEntry(path, target, entry)
	})
}

// commandIn finds the first hook or run_cmd in a file. Terragrunt can be pointed at a file of any name,
// so what counts is whether the word would be code if the file were read as a configuration or a template.
func commandIn(path string) (word string, line int) {
	extension := filepath.Ext(path)
	if extension == ".tf" || extension == ".tofu" {
		return "", 0
	}
	text, _ := safefile.Read(path, syntax.MaxSize)
	for _, word := range []string{"before_hook", "after_hook", "error_hook", "run_cmd"} {
		before, _, found := bytes.Cut(text, []byte(word))
		if !found {
			continue
		}
		if extension == ".json" && (word == "run_cmd" || bytes.Contains(text, []byte(`"execute"`))) {
			return word, 1 + bytes.Count(before, []byte("\n"))
		}
		tokens, _ := hclsyntax.LexTemplate(text, "", hcl.InitialPos)
		if extension == ".hcl" || !syntax.Parse(text, syntax.Native).Fault.Syntax {
			asConfiguration, _ := hclsyntax.LexConfig(text, "", hcl.InitialPos)
			tokens = append(tokens, asConfiguration...)
		}
		for _, token := range tokens {
			if token.Type == hclsyntax.TokenIdent && string(token.Bytes) == word {
				return word, token.Range.Start.Line
			}
		}
	}
	return "", 0
}
