package preflight

import (
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/syntax"
)

// node is one step in the tree of the paths that trigger rules.
type node struct {
	rows []int
	next map[string]*node
	// deep nodes stay active at every depth below them.
	deep bool
}

type triggerIndex struct {
	module, test node
	// expression is keyed by trigger, in module and template files, then in test files.
	expression [2]map[string][]int
}

// triggers indexes the "on" field of every rule. A trigger is one of:
//
//	variable.ephemeral       a path of block types that ends in a block or an argument;
//	resource[terraform_data] a step may name the first label, be * for any, or ** for any depth
//	call:convert             a function; also call:* for any, call:provider:: and call:core::
//	call:{}                  each function that support.tsv lists for the rule
//	ref:terraform            a reference that starts with that name
//	op:logical               && and ||
//
// A path is for module files and an expression for all files; the prefix test: makes either for test files.
var triggers = sync.OnceValue(func() *triggerIndex {
	index := &triggerIndex{expression: [2]map[string][]int{{}, {}}}
	for row, rule := range Rules {
		for trigger := range strings.FieldsSeq(rule.on) {
			if trigger != "call:{}" {
				index.add(trigger, row)
				continue
			}
			for function := range rule.Table() {
				index.add("call:"+function.Name, row)
			}
		}
	}
	return index
})

func (index *triggerIndex) add(trigger string, row int) {
	trigger, testOnly := strings.CutPrefix(trigger, "test:")
	if strings.Contains(trigger, ":") {
		index.expression[1][trigger] = append(index.expression[1][trigger], row)
		if !testOnly {
			index.expression[0][trigger] = append(index.expression[0][trigger], row)
		}
		return
	}
	at := &index.module
	if testOnly {
		at = &index.test
	}
	for step := range strings.SplitSeq(trigger, ".") {
		if at.next == nil {
			at.next = map[string]*node{}
		}
		if at.next[step] == nil {
			at.next[step] = &node{deep: step == "**"}
		}
		at = at.next[step]
	}
	at.rows = append(at.rows, row)
}

// scanner walks one file, native or JSON alike.
type scanner struct {
	*syntax.File
	kind       config.Kind
	expression map[string][]int

	// blocks encloses the place being looked at, outermost first; argument too, if it is in one.
	blocks   []*hclsyntax.Block
	argument *hclsyntax.Attribute
	// reach says how surely that argument is looked at.
	reach config.Reach
	// symbols is the names that enclosing loops bind; calls counts enclosing function calls.
	symbols []string
	calls   int

	offered  cursor
	runs     *testRuns
	matches  []config.Match
	includes []config.Include
}

// cursor is one block, argument or expression, as a rule's match function sees it.
type cursor struct {
	*scanner
	// expr is the call or reference, or the argument's value. It is nil for a block, which is then the last of blocks.
	expr  hclsyntax.Expression
	call  *hclsyntax.FunctionCallExpr
	at    hcl.Range
	match config.Match
}

// Scan finds the constructs that rules apply to. It is a config.Scanner.
func Scan(file *syntax.File, kind config.Kind) ([]config.Match, []config.Include) {
	index := triggers()
	s := &scanner{File: file, kind: kind, expression: index.expression[0]}
	root := &index.module
	if kind == config.TestFile {
		root, s.expression = &index.test, index.expression[1]
	}
	s.body(file.Body, []*node{root}, config.Condition{})
	if file.Template != nil && file.Fault.Text == "" {
		s.walk(file.Template, pathCondition{})
	}
	return s.matches, s.includes
}

// advance returns the nodes that a step leads to.
func advance(active []*node, step string, wildcards bool) []*node {
	var reached []*node
	for _, at := range active {
		if next := at.next[step]; next != nil {
			reached = append(reached, next)
		}
		if !wildcards {
			continue
		}
		if at.deep {
			reached = append(reached, at)
		}
		for _, wildcard := range [...]string{"*", "**"} {
			if next := at.next[wildcard]; next != nil {
				reached = append(reached, next)
			}
		}
	}
	return reached
}

func (s *scanner) body(body *hclsyntax.Body, active []*node, outer config.Condition) {
	for _, argument := range syntax.Attributes(body) {
		if len(s.blocks) == 0 {
			break // No release takes an argument outside a block.
		}
		cond := pathCondition{Condition: outer}
		if collection := body.Attributes["for_each"]; collection != nil && collection != argument && s.within("import") {
			cond = cond.ifAny(collection.Expr) // Unlike a resource, an import is not validated once whatever its instances.
		}
		s.argument, s.reach = argument, cond.settled()
		for _, at := range advance(active, argument.Name, true) {
			s.offer(at.rows, cursor{expr: argument.Expr, at: argument.NameRange, match: config.Match{Subject: argument.Name}}, cond)
		}
		if s.isEvaluated(argument) {
			s.walk(argument.Expr, cond)
		}
	}
	s.argument = nil
	for _, block := range body.Blocks {
		if block.Body != nil {
			s.block(block, active, outer)
		}
	}
}

// isEvaluated is false for what only looks like an expression: a list of attribute paths, and a type such as list(string).
func (s *scanner) isEvaluated(argument *hclsyntax.Attribute) bool {
	isType := argument.Name == "type" && (s.path() == "variable" || s.path() == "output")
	return !isType && argument.Name != "ignore_changes"
}

func (s *scanner) block(block *hclsyntax.Block, active []*node, outer config.Condition) {
	symbols := len(s.symbols)
	blockType := block.Type
	if len(s.blocks) > 0 {
		blockType = config.NestedType(block)
	}
	s.blocks = append(s.blocks, block)
	inner := s.enter(block, outer)

	plain := advance(active, blockType, true)
	for _, at := range plain {
		s.offer(at.rows, cursor{at: s.Header(block), match: config.Match{Subject: blockType}}, pathCondition{Condition: inner})
	}
	labelled := advance(active, blockType+"["+syntax.Label(block)+"]", false)
	for _, at := range labelled {
		s.offer(at.rows, cursor{at: s.LabelledHeader(block), match: config.Match{Subject: syntax.Label(block)}},
			pathCondition{Condition: inner})
	}
	s.body(block.Body, append(plain, labelled...), inner)
	s.blocks, s.symbols = s.blocks[:len(s.blocks)-1], s.symbols[:symbols]
}

// enter says how surely the expressions of a block are evaluated.
func (s *scanner) enter(block *hclsyntax.Block, outer config.Condition) config.Condition {
	cond := pathCondition{Condition: outer}
	switch s.path() {
	case "provider", "terraform", "removed", "action", "check.data", "mock_provider":
		return cond.under(config.Possible).Condition
	case "resource.connection":
		if len(syntax.Blocks(s.top().Body, "provisioner")) == 0 {
			return cond.under(config.Possible).Condition
		}
	}
	if len(s.blocks) < 3 || block.Type != "content" || s.enclosing(1).Type != "dynamic" {
		return outer
	}
	dynamic := s.enclosing(1)
	iterator := syntax.AddressOf(syntax.Argument(dynamic, "iterator")).Prefix(1)
	s.symbols = append(s.symbols, syntax.Label(dynamic), iterator)
	collection := syntax.Argument(dynamic, "for_each")
	if strings.HasPrefix(syntax.Symbol(collection), "var.") {
		return outer // Validation expands an unknown collection once.
	}
	return cond.ifAny(collection).Condition
}

// offer tries the rules that a construct triggers, and keeps each match.
func (s *scanner) offer(rows []int, construct cursor, cond pathCondition) {
	for _, row := range rows {
		if len(s.matches) > config.MaxMatches {
			return // The loader reports a piece that has so many.
		}
		// Every offer reuses one value. A rule is given a pointer to it, so a fresh one would go to the heap.
		rule, at := Rules[row], &s.offered
		*at = construct
		at.scanner, at.match.Row, at.match.Silent = s, row, rule.isClue()
		if rule.is(lazy) {
			at.match.Condition = cond.on(rule, at.match.Subject)
		}
		if rule.match != nil && !rule.match(at) || rule.examine != nil && !at.take(rule.examine(at)) ||
			at.match.Condition.Reach == config.Unreached {
			continue
		}
		if rule.is(perInstance) && at.match.Condition.Local == "" && len(s.blocks) > 0 && !config.Optional(s.top()) {
			at.match.Condition.Local = config.InstancesOf(s.top()) // Another file may give the block a count.
		}
		at.match.Condition.Owner = s.owner()
		at.match.Span = s.Span(at.at)
		if rule.edit != nil && s.Form == syntax.Native && s.Fault.Text == "" {
			at.match.Edits = rule.edit(at)
		}
		s.matches = append(s.matches, at.match)
	}
}

func (s *scanner) owner() string {
	if s.argument != nil {
		return config.Owner(s.blocks, s.argument.Name)
	}
	return config.Owner(s.blocks, "")
}

func (s *scanner) top() *hclsyntax.Block { return s.blocks[0] }

// enclosing returns the innermost block for 0, its parent for 1, and so on.
func (s *scanner) enclosing(n int) *hclsyntax.Block { return s.blocks[len(s.blocks)-1-n] }

// within reports whether the outermost block has the type.
func (s *scanner) within(blockType string) bool {
	return len(s.blocks) > 0 && s.top().Type == blockType
}

// path joins the types of the enclosing blocks. Past two it is of no interest, and empty.
func (s *scanner) path() string {
	switch len(s.blocks) {
	case 1:
		return s.top().Type
	case 2:
		return s.top().Type + "." + s.blocks[1].Type
	}
	return ""
}
