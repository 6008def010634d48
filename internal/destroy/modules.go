package destroy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// module is what a destroy needs to know of a module. No other command needs it, so it is parsed here and not cached.
type module struct {
	*config.Module
	moves []move
	// repetitions has an entry for each resource and module call.
	repetitions map[string]repetition
}

// modules parses each module of a configuration when it is first asked for.
type modules struct {
	view   *config.View
	parsed map[*config.Folder]*module
}

func (m *modules) root() *module { return m.in(m.view.Root().Folder) }

// calledBy returns nil if there is no such call, or if its files are not there.
func (m *modules) calledBy(parent *module, call step) *module {
	return m.in(parent.Callees[strings.TrimPrefix(call.name, modulePrefix)])
}

func (m *modules) in(folder *config.Folder) *module {
	if found, known := m.parsed[folder]; known {
		return found
	}
	i := slices.IndexFunc(m.view.Modules, func(loaded *config.Module) bool { return loaded.Folder == folder })
	if i < 0 {
		return nil
	}
	parsed := &module{Module: m.view.Modules[i], repetitions: map[string]repetition{}}
	for _, file := range folder.Files {
		parsed.read(file)
	}
	m.parsed[folder] = parsed
	return parsed
}

func (m *module) read(file *config.File) {
	source, _ := safefile.Read(file.Path, syntax.MaxSize) // A file that cannot be read has a Fault already.
	for piece := range syntax.Pieces(source, syntax.FormOf(file.Path)) {
		for _, block := range piece.Body.Blocks {
			switch {
			case block.Body == nil:
			case block.Type == "moved":
				from, to := endpoint(block, "from"), endpoint(block, "to")
				if from != nil && to != nil {
					m.moves = append(m.moves, move{from, to})
				}
			case block.Type == "resource" || block.Type == "module":
				// An override file can replace count or for_each, and has no say over enabled.
				if r := repetitionOf(block); file.Kind != config.OverrideFile || r.kind != single {
					m.repetitions[config.InstancesOf(block)] = r
				}
			}
		}
	}
}

func endpoint(moved *hclsyntax.Block, argument string) address {
	expr := syntax.Argument(moved, argument)
	if expr == nil {
		return nil
	}
	traversal, _ := hcl.AbsTraversalForExpr(expr) // OpenTofu refuses anything else.
	return addressOf(traversal)
}

// repetition is which instances a block declares.
type repetition struct {
	kind repetitionKind
	// known is set if the value is written out. Then count is the number of instances, or keys is those of for_each.
	known bool
	count int64
	keys  map[string]bool
}

type repetitionKind uint8

const (
	single repetitionKind = iota
	counted
	keyed
)

func repetitionOf(block *hclsyntax.Block) repetition {
	if expr := syntax.Argument(block, "count"); expr != nil {
		count, known := syntax.Number(expr)
		return repetition{kind: counted, known: known, count: count}
	}
	if expr := syntax.Argument(block, "for_each"); expr != nil {
		keys, known := keysOf(expr)
		return repetition{kind: keyed, known: known, keys: keys}
	}
	enabled := syntax.Argument(block, "lifecycle", "enabled")
	if enabled == nil || syntax.Is(enabled, true) {
		return repetition{known: true, count: 1}
	}
	return repetition{known: syntax.Is(enabled, false)}
}

// keysOf reads an object or a toset([...]) whose keys are written out.
func keysOf(forEach hclsyntax.Expression) (keys map[string]bool, known bool) {
	var items []hclsyntax.Expression
	switch expr := syntax.Bare(forEach).(type) {
	case *hclsyntax.FunctionCallExpr:
		if (expr.Name != "toset" && expr.Name != "tomap") || len(expr.Args) != 1 {
			return nil, false
		}
		return keysOf(expr.Args[0])
	case *hclsyntax.TupleConsExpr:
		items = expr.Exprs
	case *hclsyntax.ObjectConsExpr:
		for _, item := range expr.Items {
			items = append(items, item.KeyExpr)
		}
	default:
		return nil, false
	}
	keys = map[string]bool{}
	for _, item := range items {
		text, isConstant := syntax.Text(item)
		if !isConstant {
			return nil, false
		}
		keys[stringKey(text)] = true
	}
	return keys, true
}

// declares reports whether the block has an instance with that key.
func (r repetition) declares(key string) answer {
	kind := keyed
	index, err := strconv.ParseInt(strings.Trim(key, "[]"), 10, 64)
	if key == "" {
		kind = single
	} else if err == nil {
		kind = counted
	}
	switch {
	case kind != r.kind:
		return no
	case !r.known:
		return maybe
	case kind == keyed:
		return certainly(r.keys[key])
	}
	return certainly(index < r.count)
}
