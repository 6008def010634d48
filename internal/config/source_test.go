package config

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

// randomSource has no address at bitbucket.org, since OpenTofu asks that host while it parses one.
func randomSource(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	text := pick("", "", "", "", "git::", "s3::") + pick(
		"", "", "acme/", "Example.COM/", "example.com:0443/", "example.com:8443/", "example.com:99999/", "Bücher.example/",
		"xn--bcher-kva.example/", "ex_ample.com/", "localhost/", "github.com/", "GitHub.com/", "gitlab.com/", "git@example.com:",
		"git@example.com:/", "git@example.com/", "me@example.com:", "https://example.com/", "ssh://git@example.com:22/", "/srv/",
		"file:///srv/", "s3.amazonaws.com/", "b.s3-eu-west-1.amazonaws.com/", "b.s3.eu-west-1.amazonaws.com/", "a.b.c.amazonaws.com/",
		"www.googleapis.com/storage/v1/", "example.com/x.amazonaws.com/",
	)
	var parts []string
	for range 1 + random.IntN(4) {
		parts = append(parts, pick("acme", "shed", "any", "aws", "Aws", "a-b", "a-", "_a", "m.git", "m.zip", "a b", "a%20b", "100%"))
	}
	text += strings.Join(parts, "/") +
		pick("", "", "", "/", "//", "//sub", "///sub", "//sub/", "//a/../b", "//a//b", "//.", "//*", "//../a")
	return text + pick("", "", "", "?", "?ref=v1", "?ref=a/b&depth=1", "?ref=a//b", "?next=https://a//b", "?ref=%zz", "?a=1;b=2")
}

// refusedBy runs validate, which compares each call with its record and downloads nothing. It returns the indexes of
// the calls that have an error.
func refusedBy(t *testing.T, tofu string, calls, recorded []string) map[int]string {
	var records, files []string
	for i, text := range calls {
		name, version := fmt.Sprint("m", i), ""
		if ParseSource(text).Registry {
			version = `version = "1.0.0"` // Only a registry's module may have one.
		}
		records = append(records, name, recorded[i], "1.0.0")
		files = append(files, name+".tf", call(name, text, version), ".terraform/modules/"+name+"/main.tf", "")
	}
	validate := exec.Command(tofu, "validate", "-json")
	validate.Dir = newProject(t, append(files, ".terraform/modules/modules.json", manifestOf(records...))...).dir
	validate.Env = []string{"HOME=" + validate.Dir}
	output, _ := validate.Output()
	var report struct {
		Diagnostics []struct {
			Summary, Detail string
			Range           struct{ Filename string }
		}
	}
	testtools.Must(t, json.Unmarshal(output, &report))
	refused := map[int]string{}
	for _, d := range report.Diagnostics {
		var i int
		if _, err := fmt.Sscanf(d.Range.Filename, "m%d.tf", &i); err != nil {
			t.Fatalf("%s: %s", d.Summary, d.Detail)
		}
		refused[i] = d.Summary + ": " + d.Detail
	}
	return refused
}

func TestOpenTofuSplitsRandomSourcesAlike(t *testing.T) {
	t.Parallel()
	tofu, random, count := testtools.Need(t, "tofu-1.11.5"), rand.New(rand.NewPCG(3, 4)), 150
	if testtools.Long() {
		count = 3000
	}
	var texts, respelled []string
	for range count {
		text := randomSource(random)
		texts, respelled = append(texts, text), append(respelled, ParseSource(text).String())
	}
	// OpenTofu refuses a whole manifest for one bad source, so the first two runs only find those.
	placeholders := strings.Fields(strings.Repeat("./other ", count))
	isInvalid := func(fault string) bool { return strings.HasPrefix(fault, "Invalid") }
	faults, ourFaults := refusedBy(t, tofu, texts, placeholders), refusedBy(t, tofu, respelled, placeholders)
	var calls, records []string
	for i, text := range texts {
		source := ParseSource(text)
		_, address := cutGetter(source.Package)
		parsed, err := url.Parse(address)
		switch {
		case isInvalid(faults[i]) && !isInvalid(ourFaults[i]):
			t.Errorf("%s is taken for %s, but OpenTofu says %s", text, source, faults[i])
		case isInvalid(faults[i]):
		case !source.Registry && err == nil && parsed.Scheme == "":
			t.Errorf("%s is not expanded", text)
		case !isInvalid(ourFaults[i]):
			calls, records = append(calls, text), append(records, respelled[i])
		case err == nil: // Otherwise OpenTofu expands it to what it cannot parse itself.
			t.Errorf("%s is taken for %s, of which OpenTofu says %s", text, source, ourFaults[i])
		}
	}
	for i, fault := range refusedBy(t, tofu, calls, records) {
		t.Errorf("%s is taken for %s: %.40s", calls[i], records[i], fault)
	}
	t.Logf("%d sources, of which OpenTofu accepts %d", count, len(calls))
	if len(calls) < count/4 {
		t.Error("too few are accepted to show anything")
	}
}
