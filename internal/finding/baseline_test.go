package finding

import (
	"strings"
	"testing"
)

func TestABaselineKnowsADownloadedModuleWhereverItIsRead(t *testing.T) {
	baseline, err := ReadBaseline(strings.NewReader(`{"findings": [
		{"rule": "r", "severity": "error", "file": "a/.terraform/modules/m/main.tf", "line": 2, "module": {"address": "module.m"}, "roots": ["a"]},
		{"rule": "r", "severity": "error", "file": "u/.terragrunt-cache/x/y/main.tf", "line": 2, "roots": ["u"]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		call, roots string
		line        int
		known       bool
	}{{"module.m", "a u", 2, true}, {"module.m", "a b", 2, false}, {"module.m", "a", 3, false}, {"", "a", 2, false}} {
		f := Finding{Rule: "r", Severity: Error, Place: WholeFile("example.com/m@v1/main.tf"), Module: Module{Address: test.call}}
		f.Place.Line = test.line
		for dir := range strings.FieldsSeq(test.roots) {
			f.Roots = append(f.Roots, Affected{Dir: dir})
		}
		findings := []Finding{f}
		baseline.Apply(findings, ".")
		if findings[0].Known != test.known {
			t.Errorf("%+v: got %v", test, findings[0].Known)
		}
	}
}
