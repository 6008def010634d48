package finding

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"tofuw/internal/dev/testtools"
)

func TestABaselineOfOtherWordingStillOpens(t *testing.T) {
	const stored = `{"wording": %d, "findings": [
		{"rule": "lock", "severity": "warning", "file": "a", "line": 1, "message": "acme/a 1.0.1 is pinned under another registry"},
		{"rule": "support", "severity": "note", "message": "It lacks 1 security update"}]}`
	for _, test := range []struct {
		wording int
		subject string
		known   bool
	}{{0, "acme/a 1.0.1", true}, {0, "acme/a 1.0", false}, {0, "acme/b 1.0.1", false}, {wording, "acme/a 1.0.1", false}} {
		baseline, err := ReadBaseline(strings.NewReader(fmt.Sprintf(stored, test.wording)))
		testtools.Must(t, err)
		locked := Finding{
			Rule: "lock", Severity: Warning, Place: WholeFile("a"), Subject: test.subject,
			Title: test.subject + " is locked elsewhere",
		}
		findings := []Finding{locked, locked, {Rule: "support", Title: "It lacks 2 security updates"}}
		baseline.Apply(findings, ".")
		if findings[0].Known != test.known || findings[1].Known || findings[2].Known {
			t.Errorf("%+v: got %+v", test, findings)
		}
	}
}

func TestATerminalGetsWholeWordsAndWholeCommands(t *testing.T) {
	const command = "`tofu state replace-provider -- -/null hashicorp/null`"
	sentence := strings.Repeat("Some words of a sentence. ", 5)
	for width := 60; width < 140; width++ {
		for _, isBrief := range []bool{false, true} {
			f := Finding{
				Rule: "a-rule", Severity: Error, Title: sentence + "End", Detail: sentence,
				Fix: sentence + "Run " + command, Brief: isBrief,
			}
			var wrapped, plain bytes.Buffer
			(&Text{Width: width}).Write(&wrapped, &f)
			(&Text{}).Write(&plain, &f)
			words := func(b bytes.Buffer) string {
				return strings.Join(strings.Fields(strings.ReplaceAll(b.String(), "│", "")), " ")
			}
			if words(wrapped) != words(plain) || !strings.Contains(wrapped.String(), command) {
				t.Fatalf("at width %d:\n%s", width, &wrapped)
			}
			for line := range strings.SplitSeq(wrapped.String(), "\n") {
				if utf8.RuneCountInString(line) > width {
					t.Fatalf("wider than %d: %s", width, line)
				}
			}
		}
	}
}

func TestLabelsAreShownAndOtherStringsAreNot(t *testing.T) {
	for line, want := range map[[3]string]string{
		{"", "action", ` "a_b" "c" {`}:                    `action "a_b" "c" {`,
		{`variable "a" { `, "ephemeral", ` = "secret" }`}: `variable "a" { ephemeral = "***" }`,
		{"", "password", ` "secret"`}:                     `password "***"`,
		{`user "secret" { ${`, "list", `("secret")} }`}:   `…${list("***")}`,
	} {
		if got, _ := blankAround(line[0], line[1], line[2], false); got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestARewordedNoteStaysKnownWhileItsSubjectIsTheSame(t *testing.T) {
	baseline, err := ReadBaseline(strings.NewReader(`{"findings": [
		{"rule": "r", "severity": "note", "file": "a", "line": 1, "message": "Old words: module.m, module.n"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for subject, want := range map[string]bool{"module.m, module.n": true, "module.n": false, "module.o": false} {
		findings := []Finding{{Rule: "r", Place: WholeFile("a"), Subject: subject, Title: "New words: " + subject}}
		baseline.Apply(findings, ".")
		if findings[0].Known != want {
			t.Errorf("%s: known is %t", subject, findings[0].Known)
		}
	}
}
