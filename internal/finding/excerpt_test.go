package finding

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/syntax"
)

func excerptAt(t *testing.T, line string, column, length int) string {
	t.Helper()
	dir := t.TempDir()
	name := "main.tf"
	if strings.HasPrefix(line, `{"`) {
		name += ".json"
	}
	testtools.Write(t, dir, name, "# first\r\n"+line+"\r\n")
	found, _ := new(excerpts).
		of(&Finding{Place: Place{File: filepath.Join(dir, name), Span: syntax.Span{Line: 2, Column: column, Length: length}}})
	return found.String()
}

func TestAnExcerptShowsNoStringButTheConstructsOwn(t *testing.T) {
	// The construct stands between « and ».
	for line, want := range map[string]string{
		`  «ephemeral» = true # ZZ`:                                       `ephemeral = true`,
		`«action "a" "b"» {}`:                                             `action "a" "b" {}`,
		`«required_version = "~> 1.9"` + "»":                              `required_version = "~> 1.9"`,
		`«enabled» = var.name != "" && var.b != "ZZ"`:                     `enabled = var.name != "" && var.b != "***"`,
		`{"a": "${«convert»(\"\", string)}"}`:                             `…${convert(\"\", string)}`,
		`«sas_token» = "ZZ"`:                                              `sas_token = "***"`,
		`a = { é = "Z\"Z", b = «convert»("${f("ZZ")}ZZ", string) }`:       `a = { é = "***", b = convert("***", string) }`,
		`a = "ZZ ${«convert»(var.a, string)} ZZ"`:                         `…${convert(var.a, string)}`,
		`password=ZZ ${upper(«convert»("ZZ", string))} ZZ`:                `…${upper(convert("***", string))}`,
		`a = var.c ? "hunter2": «issensitive»(var.c)`:                     `a = var.c ? "***": issensitive(var.c)`,
		`pw=ZZ ${join("}", [«issensitive»(var.c)])}`:                      `…${join("***", [issensitive(var.c)])}`,
		`pw=ZZ ${f("ZZ${«issensitive»(var.c)}")}`:                         `…${issensitive(var.c)}`,
		`ZZ */ «const» = true /* ZZ`:                                      `… const = true`,
		`{"s3":{"secret_key":"ZZ",«"use_lockfile"»:true,"ZZ":"ZZ"}}`:      `{"s3":{"secret_key":"***","use_lockfile":true,"***":"***"}}`,
		`{"a": "ZZ${«convert»(\"ZZ\", string)}ZZ"}`:                       `…${convert(\"***\", string)}`,
		`{"a": "«ZZ»\n\n${convert(1, string)}"}`:                          ``,
		`«source» = "git::https://u:ZZ@host/x.git?ref=ZZ&sshkey=Z=="`:     `source = "git::https://***@host/x.git?ref=***&sshkey=***"`,
		`«source» = "git@host:x.git?sshkey=${f("Z&Z")}ZZ" # ZZ`:           `source = "git@host:x.git?sshkey=***"`,
		`«source» = "https://u:Z?Z@example.com/m.zip"`:                    `source = "***example.com/***"`,
		`«source» = "git@example.com:x.git&sshkey=ZZ"`:                    `source = "***example.com/***"`,
		`«source» = "${format("https://%s@host", "ZZ")}"`:                 `source = "${format("***", "***")}"`,
		`«source = "https://u:Z Z@host/m.zip"»`:                           `source = "***"`,
		`«source» = "https://host/m.zip?ZZ"`:                              `source = "https://host/m.zip?***"`,
		`module "m" { «source» = "ssh://git@host/${var.a ? "b" : "c"}" }`: `module "m" { source = "ssh://git@host/${var.a ? "***" : "***"}" }`,
	} {
		before, rest, _ := strings.Cut(line, "«")
		construct, after, _ := strings.Cut(rest, "»")
		got := excerptAt(t, before+construct+after, utf8.RuneCountInString(before)+1,
			utf8.RuneCountInString(construct))
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestAnExcerptHidesCredentialsWhereverItIsCut(t *testing.T) {
	padding := strings.Repeat("é", 90)
	for _, secret := range []string{"ZZ", "Z:ZZ@ZZ", "Z:" + strings.Repeat("Z", 200)} {
		line := padding + ` source = "https://` + secret + `@host/x?k=ZZ", "ssh://git@host" ` + padding
		for column := range utf8.RuneCountInString(line) {
			if got := excerptAt(t, line, column+1, 6); strings.Contains(got, "Z") {
				t.Fatalf("column %d gives %q", column+1, got)
			}
		}
	}
}
