//go:build linux

package main

import (
	"fmt"
	"strings"
	"testing"
)

// repeated fills about size bytes with a format that takes a counter.
func repeated(size int, format string) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// within runs tofuw with so much memory, which Linux enforces, as if on many cores.
func (u *user) within(megabytes int, args string) outcome {
	script := fmt.Sprintf(`ulimit -d %d; exec "$0" %s`, megabytes*1000, args)
	return u.capture(u.with("GOMAXPROCS=16").program("/bin/sh", "-c", script, fixture.tofuw))
}

func TestMemoryFollowsTheLargestBlock(t *testing.T) {
	const size = 10_000_000
	const last, lastInJSON = "variable \"x\" { ephemeral = true }\n", `"variable": {"x": {"ephemeral": true}}}`
	for name, source := range map[string]string{
		"blocks.tf": repeated(size,
			"resource \"terraform_data\" \"r%d\" {\n  input = { name = \"some name\", tags = { a = var.x } }\n}\n") + last,
		"locals.tf": "locals {\n" + repeated(size, "  value%d = { name = \"some name\", ports = [80, 443] }\n") + "}\n" + last,
		"blocks.tf.json": `{"resource": {"terraform_data": {` +
			repeated(size, `"r%d": {"input": {"name": "some name", "tags": {"a": "${var.x}"}}},`) + `"z": {}}},` + lastInJSON,
		"locals.tf.json": `{"locals": {` +
			repeated(size, `"value%d": {"name": "some name", "ports": [80, 443]},`) + `"z": 1},` + lastInJSON,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The limit counts reserved addresses too, of which Go's runtime holds some 60 MB that it never touches.
			newUser(t, name, source).within(210, "preflight -opentofu-version 1.9.1").exits(1, "ephemeral-variable")
		})
	}
}

func TestNoInputExhaustsMemory(t *testing.T) {
	several := func(name, source string) (files []string) {
		for i := range 4 {
			files = append(files, fmt.Sprintf(name, i), source+strings.Repeat("\n", i))
		}
		return files
	}
	list := func(items int) string { return "[" + strings.Repeat("1,", items) + "]" }
	for name, c := range map[string]struct {
		files []string
		says  string
	}{
		"dense blocks just within the limit": {files: several("%d.tf", "output \"a\" {\n  value = "+list(149_000)+"\n}\n")},
		"a dense block past it": {[]string{
			"main.tf", "output \"a\" {\n  value = " + list(5_000_000) + "\n}\n",
		}, "tokens"},
		"a test file": {[]string{
			"main.tf", "", "tests/big.tftest.hcl", "variables {\n  x = " + list(2_000_000) + "\n}\n",
		}, "tokens"},
		"a file that is too large": {[]string{"main.tf", strings.Repeat(" ", 33<<20)}, "larger than 32 MiB"},
		"sightings": {several("%d.tf", repeated(1<<20,
			"output \"o%d\" { value = base64gzip(1) }\n")), "too large for tofuw"},
		"templates": {files: append(several("%d.tpl", strings.Repeat("${base64gzip(1)} $\n", 20_000)),
			"main.tf", repeated(50_000, "output \"o%d\" { value = [templatefile(\"0.tpl\", {}), templatefile(\"3.tpl\", {})] }\n"))},
		"a manifest": {
			files: []string{
				"main.tf", "module \"m\" { source = \"a/b/c\" }\n",
				".terraform/modules/modules.json", `{"Modules": [` + strings.Repeat("{},", 5_000_000) + "{}]}",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newUser(t, c.files...).with("TOFUW_VERSION=1.12.6").within(512, "plan").exits(0, "ran 1.12.6 plan", c.says)
		})
	}
}

func TestAReportOfManyFindingsFitsInMemory(t *testing.T) {
	var files []string
	for i := range 2000 {
		files = append(files, fmt.Sprintf("%d/%d.tf", i/50, i),
			repeated(3000, fmt.Sprintf("output \"o%d_%%d\" { value = convert(1, string) }\n", i)))
	}
	newUser(t, files...).within(512, "preflight -recursive -opentofu-version all -format sarif >/dev/null").
		exits(2, "too large for tofuw")
}

func TestConstraintsCountBesideABlockThatIsSkipped(t *testing.T) {
	source := "output \"a\" {\n  value = [" + strings.Repeat("1,", 200_000) + "]\n}\nterraform { required_version = \"~> 1.10.0\" }\n"
	newUser(t, "main.tofu", source).run("init").exits(0, "ran 1.10.10 init", "main.tofu:1")
}

func TestFindingsCountBesideABlockThatIsSkipped(t *testing.T) {
	t.Parallel()
	deep := "locals {\n  a = " + strings.Repeat("[", 1000) + strings.Repeat("]", 1000) + "\n}\n"
	newUser(t, "main.tf", deep+"action \"a\" \"b\" {}\n").run("plan").exits(1, "Not checked: nesting", "on main.tf:4")
}
