package syntax

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// outline lists the nodes of a body with their offsets, and literals with their values. It looks through locals blocks.
func outline(body *hclsyntax.Body) []string {
	var nodes []string
	for _, attribute := range body.Attributes {
		_ = hclsyntax.VisitAll(attribute, func(node hclsyntax.Node) hcl.Diagnostics {
			text := fmt.Sprintf("%T %d-%d", node, node.Range().Start.Byte, node.Range().End.Byte)
			if literal, ok := node.(*hclsyntax.LiteralValueExpr); ok && cheap(literal) {
				text += " " + literal.Val.GoString()
			}
			nodes = append(nodes, text)
			return nil
		})
	}
	for _, block := range body.Blocks {
		if block.Type != "locals" {
			nodes = append(nodes, fmt.Sprint(block.Type, block.Labels, block.TypeRange.Start.Byte))
		}
		if block.Body != nil {
			nodes = append(nodes, outline(block.Body)...)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// joined parses source in pieces, which must cover it without a gap, and returns their outline and faults.
func joined(t *testing.T, source string, form Form) (nodes []string, faults []Fault) {
	t.Helper()
	data, covered := []byte(source), 0
	for piece := range Pieces(data, form) {
		if piece.start != covered {
			t.Fatalf("a piece starts at %d, after one that ended at %d", piece.start, covered)
		}
		nodes, covered = append(nodes, outline(piece.Body)...), piece.end
		if piece.Fault.Text != "" {
			faults = append(faults, piece.Fault)
		}
	}
	if covered != len(source) || string(data) != source {
		t.Fatalf("the pieces cover %d of %d bytes, or have changed them", covered, len(source))
	}
	slices.Sort(nodes)
	return nodes, faults
}

// FuzzNativePieces checks that neither cutting nor blanking changes what hcl makes of a valid file.
func FuzzNativePieces(f *testing.F) {
	f.Add("a = \"x${[\"}\"]}\" # ]\nb {\n  c = <<E\n%{ if a }${\"E\"}\n# text\n%{ endif }\nE\n}\n")
	f.Add("a = \"$$${b} \\\" %%{ // \" /* \" \n */\r\nc \"d\" { e = 1 } // f\n")
	f.Add("a = [for b in c : # d\n  b /* e */ ]\nf = <<-E\n  ${g # h\n}$\n  E\ni = { j: 1, k = a::b(1) }\n")
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > longTemplate {
			return
		}
		filler := "filler = [" + strings.Repeat("\n", 2*pieceTokens) + "]\n"
		for _, source := range []string{text + "\n" + filler, filler + text, "locals {\n" + filler + text + "\n}\n"} {
			plain, diags := hclsyntax.ParseConfig([]byte(source), "", hcl.InitialPos)
			got, faults := joined(t, source, Native)
			if diags.HasErrors() || len(faults) > 0 && !faults[0].Syntax {
				continue
			}
			if want := outline(plain.Body.(*hclsyntax.Body)); len(faults) > 0 || !slices.Equal(got, want) {
				t.Fatalf("%q: faults %v\n got %q\nwant %q", source, faults, got, want)
			}
		}
	})
}

// FuzzJSONPieces checks that a file is valid exactly when hcl takes it, and that its pieces add up to the whole.
func FuzzJSONPieces(f *testing.F) {
	f.Add(`{"resource": {"a": [{"b": {"//": 1, "c": ["${d}", 1e3, null, {"e": true}], "lifecycle": [{"f": 1}, {"g": 2}]}}]}, "h": "\ud800"}`)
	f.Add(`[{"locals": [{"a": [` + strings.Repeat("1,", pieceTokens) +
		`1], "b": "%{ if"}, null]}, 1, {"variable": {"v": {"type": "list(x)"}}}] `)
	f.Add(`{"a": 1,}`)
	f.Add(`{} {}`)
	f.Add(`"a"`)
	f.Add(``)
	f.Fuzz(func(t *testing.T, source string) {
		whole := Parse([]byte(source), JSON)
		got, faults := joined(t, source, JSON)
		if whole.Fault.Text != "" && !whole.Fault.Syntax {
			return
		}
		_, diags := hcljson.Parse([]byte(source), "")
		// hcl can take a quote for part of the letter before it, so it refuses a few valid files that are not ASCII.
		quirk := strings.ContainsFunc(source, func(r rune) bool { return r > '~' })
		if whole.Fault.Syntax != (len(faults) > 0) || whole.Fault.Syntax != diags.HasErrors() && (whole.Fault.Syntax || !quirk) {
			t.Fatalf("%q: whole %v, pieces %v, hcl %v", source, whole.Fault, faults, diags)
		}
		// Only a whole file sees that a name is repeated.
		missing := slices.DeleteFunc(outline(whole.Body), func(node string) bool { return slices.Contains(got, node) })
		if len(missing) > 0 {
			t.Fatalf("%q: the pieces lack %q", source, missing)
		}
	})
}

func TestOnlyWhatIsPastALimitIsSkipped(t *testing.T) {
	for want, value := range map[limit]string{
		tooManyTokens:    "[" + strings.Repeat("1,", MaxTokens) + "1]",
		tooLarge:         `"` + strings.Repeat("a", MaxBlockSize) + `"`,
		tooDeep:          strings.Repeat("[", 2*MaxNesting) + strings.Repeat("]", 2*MaxNesting),
		tooManyDigits:    strings.Repeat("1", maxDigits+1),
		tooManyOperators: strings.Repeat("!", MaxOperators+1) + "a",
		tooManyNameParts: strings.Repeat("a::", maxNameParts) + "f()",
	} {
		sources := map[string]Form{
			"output \"a\" { first = 1 }\noutput \"b\" { value = " + value + " }\noutput \"c\" { last = 1 }\n": Native,
			"locals { # why\n  value = " + value + "\n  first = 1\n  last = 1\n}\n":                           Native,
		}
		if want != tooManyOperators && want != tooManyNameParts {
			sources[`{"output": {"a": {"first": 1},`+"\n"+`"b": {"value": `+value+`}, "c": {"last": 1}}}`] = JSON
			sources[`{"locals": {"first": 1,`+"\n"+`"value": `+value+`, "last": 1}}`] = JSON
		}
		for source, form := range sources {
			var names []string
			for piece := range Pieces([]byte(source), form) {
				for _, block := range piece.Body.Blocks {
					for _, attribute := range Attributes(block.Body) {
						names = append(names, attribute.Name)
					}
				}
			}
			_, faults := joined(t, source, form)
			if fmt.Sprint(names) != "[first last]" || len(faults) != 1 ||
				faults[0].Text != want.String() || faults[0].Syntax || faults[0].Span.Line != 2 {
				t.Errorf("%.40q: got %v and %+v, want %s", source, names, faults, want)
			}
			if whole := Parse([]byte(source), form).Fault; whole.Text != want.String() || whole.Syntax {
				t.Errorf("%.40q: parsed whole, got %+v, want %s", source, whole, want)
			}
		}
	}
}

func TestPiecesCanBeLeftUnread(t *testing.T) {
	list := "[" + strings.Repeat("1,", 4*pieceTokens) + "1]"
	for source, form := range map[string]Form{
		"locals {\na = " + list + "\nb = " + list + "\n}\nc {}\n":          Native,
		`{"locals": [{"a": ` + list + `, "b": ` + list + `}, {}], "c": 1}`: JSON,
	} {
		for piece := range Pieces([]byte(source), form) {
			if len(piece.Body.Blocks) != 1 || len(piece.Body.Blocks[0].Body.Attributes) != 1 {
				t.Errorf("form %d: the first piece is not one argument of one block", form)
			}
			break
		}
	}
}

// TestTheGaugeKeepsInStepWithHCL fills strings, heredocs and expressions with what is easily misread.
// Were the gauge to lose its place, it would blank text or cut a file in the middle of a block.
func TestTheGaugeKeepsInStepWithHCL(t *testing.T) {
	fragments := []string{
		"$", "%", "{", "}", "${", "%{", "$${", "${b}", "%{if b}", "%{endif}", "~", `"`, `\`, "#", "//", "/*", "*/", "/", "*",
		"\n", "\r\n", "\r", " ", "E", "<<E\n", "\nE\n", "<", "-", "é", "1", "(", ")",
	}
	random, valid := rand.New(rand.NewPCG(4, 4)), 0
	for range 30_000 {
		var middle strings.Builder
		for range 1 + random.IntN(6) {
			middle.WriteString(fragments[random.IntN(len(fragments))])
		}
		source := fmt.Sprintf([]string{
			"a = \"%s\"\n", "a = <<E\n%s\nE\n", "a = <<-E\n %s # b\n E\n", "a = 1 %s\n", "a = \"${1 %s}\"\n",
		}[random.IntN(5)], middle.String())
		plain, diags := hclsyntax.ParseConfig([]byte(source), "", hcl.InitialPos)
		if diags.HasErrors() {
			continue
		}
		valid++
		g, file := newGauge([]byte(source), Native), Parse([]byte(source), Native)
		g.all()
		if len(g.levels) != 1 || file.Fault.Text != "" || !slices.Equal(outline(file.Body), outline(plain.Body.(*hclsyntax.Body))) {
			t.Errorf("%q ends at depth %d as %q: %+v", source, len(g.levels)-1, g.text, file.Fault)
		}
	}
	if valid < 5000 {
		t.Errorf("only %d sources were valid", valid)
	}
}
