package syntax

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func TestLimitsLeaveOrdinaryFilesAlone(t *testing.T) {
	many := func(text string) string { return strings.Repeat(text, 2*MaxOperators) }
	for name, source := range map[string]string{
		"at the limit":     "a = " + strings.Repeat("[", MaxNesting) + strings.Repeat("]", MaxNesting),
		"string":           `a = "` + many(`[(\"-`) + `"`,
		"escapes":          `a = "` + many("$${%%{") + `"`,
		"comments":         many("# [\n") + "/* " + many("(") + " */ // " + many("{"),
		"heredoc":          "a = <<-END\r\n" + strings.Repeat("[ it's \"${b}\r\n", 2*MaxNesting) + "  END\r\nb = 1\r\n",
		"directives":       "a = <<END\n" + strings.Repeat("%{ if b ~}x%{ else }y%{~ endif }", 2*MaxNesting) + "\nEND\n",
		"long list":        "a = [" + many("-1,") + "]",
		"long object":      "a = {\n" + many("k-1 = b[0] + 1\n") + "}",
		"object of format": "a = {\n  for_each = 1\n" + many("k = 1\n") + "}",
	} {
		if fault := Parse([]byte(source), Native).Fault; fault.Text != "" {
			t.Errorf("%s: %+v", name, fault)
		}
	}
	if fault := Parse([]byte(`{"a": "`+many("${[")+`"}`), JSON).Fault; fault.Text != "" {
		t.Errorf("JSON string: %+v", fault)
	}
	if fault := Parse([]byte("\n\na = "+strings.Repeat("[", MaxNesting+1)), Native).Fault; fault.Syntax || fault.Span.Line != 3 {
		t.Errorf("past the limit: %+v", fault)
	}
}

func TestSpansCountCodePointsAndSkipTheMark(t *testing.T) {
	for source, want := range map[string]Span{
		"\ufeffa = [\"é\", f(1)]\r\n":                           {Line: 1, Column: 11, Length: 1},
		"{\n\"locals\": {\"a\": \"\\n\\n${f(1)}\"},\n\"b\": 1}": {Line: 2, Column: 22, Length: 1},
	} {
		form := Native
		if source[0] == '{' {
			form = JSON
		}
		file := Parse([]byte(source), form)
		var got Span
		_ = hclsyntax.VisitAll(file.Body, func(node hclsyntax.Node) hcl.Diagnostics {
			if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
				got = file.Span(call.NameRange)
			}
			return nil
		})
		if got != want {
			t.Errorf("%q: got %+v, want %+v", source, got, want)
		}
	}
}

func TestLongTemplatesKeepTheirCallsAndPlaces(t *testing.T) {
	const lines = 5 * longTemplate
	text := strings.Repeat("costs $\r\n{ E\r\n", lines/2) + "${f()}\r\n"
	for form, source := range map[Form]string{Native: "a = <<E\r\n" + text + "E\r\n", Template: "\n" + text} {
		file := Parse([]byte(source), form)
		template := file.Template
		if form == Native {
			template = file.Body.Attributes["a"].Expr
		}
		parts := template.(*hclsyntax.TemplateExpr).Parts
		got := file.Span(parts[len(parts)-2].Range())
		if file.Fault.Text != "" || got != (Span{Line: lines + 2, Column: 3, Length: 3}) {
			t.Errorf("form %d: the call is at %+v; %+v", form, got, file.Fault)
		}
	}
}

func TestCostlyConstantsAreNotEvaluated(t *testing.T) {
	for _, source := range []string{`"${1e9999999}x"`, `[for a in [1, 2] : a][0]`} {
		if text, ok := Text(Parse([]byte("a = "+source), Native).Body.Attributes["a"].Expr); ok {
			t.Errorf("%s is %q", source, text)
		}
	}
}

// FuzzGauge checks against hcl that the gauge ends a valid file where it began, so that it has followed every string and comment.
func FuzzGauge(f *testing.F) {
	f.Add("a = \"x${[\"}\"]}\" # ]\nb { c = <<E\n%{ if a }${\"E\"}\n%{ endif }\nE\n}\n")
	f.Add("a = \"$$${b} \\\" %%{\" /* \" */\n")
	f.Fuzz(func(t *testing.T, source string) {
		source += "\n"
		if Parse([]byte(source), Native).Fault.Text != "" {
			return
		}
		if newGauge([]byte(source+"z = "+strings.Repeat("[", MaxNesting+1)), Native).all().passed != tooDeep {
			t.Fatalf("after %q, deep nesting goes unseen", source)
		}
	})
}
