package rehearse

import (
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/report"
)

// exceptions lists the cases that run but differently and yet do not differ, and the near misses that are not the same.
var exceptions = []struct {
	verdict    report.Verdict
	why, cases string
}{
	{report.Unchecked, "it needs a backend, registry or provider that tests do not have", `
		backend-azurerm-ignored-endpoint backend-azurerm-ignored-endpoint--endpoint backend-nested-argument-ignored--s3-endpoints-sso
		backend-nested-argument-ignored--s3-source-identity backend-pg-locking write-only-attribute
		action-block--provider-nested-block backend-argument--backend-false-near-miss backend-argument--s3-role-arn backend-s3-region--near-miss
		module-version-null--registry s3-use-lockfile--backend-false write-only-attribute--null write-only-attribute--json-nested`},
	{report.Unchecked, "it plans remotely",
		"backend-remote-hostname--near-miss cloud-hostname--from-environment cloud-key-value-tags--near-miss"},
	{report.Unchecked, "it is about other commands, and the old program cannot plan it", `
		function--before-expansion function--state-list function--template-with-computed-key test-run-arguments--variable-names
		validate-configuration-aliases--unused backend-expression--replaced-by-flag function-removed--expansion
		directory-argument--validate`},
	{report.Fails, "it runs no init, which the new program refuses",
		"required-version--not-checked test-run-arguments--plan-only"},
	{report.Fails, "the new program refuses the plain state that the old one wrote", "encryption-environment"},
	{report.Same, "what differs is not in a plan", `
		encryption-child-module graph-default-type query-file stacks-file stacks-file--deploy stacks-file--json stacks-file--tfstack
		test-prevent-destroy tofutest-file`},
	{report.Same, "a rehearsal copies the locked versions, as init does", "lock-file-terraform-registry"},
	{report.Same, "only Terraform before 0.15 differs", "function-inside-try--list"},
	{report.Same, "only 1.13 differs", "base64gzip-result"},
}

// sample is the cases that run without TOFUW_TEST_LONG.
const sample = "removed-without-lifecycle--json function-inside-try backend-expression--json " +
	"backend-expression--near-miss lock-file-terraform-registry"

// Each case goes from Terraform to OpenTofu, or between two releases if Terraform refuses it.
func TestConformanceCases(t *testing.T) {
	cases, err := conformance.Cases()
	testtools.Must(t, err)
	record, err := conformance.Recorded()
	testtools.Must(t, err)
	for _, c := range cases {
		if !c.Warns && !c.NearMiss || !testtools.Long() && !slices.Contains(strings.Fields(sample), c.Name) {
			continue
		}
		want, why := report.Same, "it is a near miss"
		if c.Warns {
			want, why = report.Differs, "it runs but differently"
		}
		for _, exception := range exceptions {
			if slices.Contains(strings.Fields(exception.cases), c.Name) {
				want, why = exception.verdict, exception.why
			}
		}
		from := older
		if result, _ := record.Of(c.Name).Nearest("terraform-1.15.5"); result.Step == "" {
			from = theirs
		}
		t.Run(c.Name, func(t *testing.T) {
			e := newExample(t)
			t.Logf("warns=%v, so %s, since %s", c.Warns, want, why)
			testtools.Must(t, c.Write(e.root))
			e.setenv(c.Env...)
			if slices.ContainsFunc(c.Steps, func(step []string) bool { return slices.Equal(step, strings.Fields(applies)) }) {
				e.run(from, "init", applies)
			}
			e.rehearse(from, newer, want)
		})
	}
}
