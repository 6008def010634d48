package planfile

import (
	"bytes"
	"testing"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/release"
)

func planOf(message, lock string) Plan {
	file := testmirror.Zip(testmirror.Member{Name: "tfplan", Contents: []byte(message)},
		testmirror.Member{Name: ".terraform.lock.hcl", Contents: []byte(lock)})
	return read(bytes.NewReader(file), int64(len(file)))
}

func TestRead(t *testing.T) {
	const decoy = "\x08\x03\x1a\x07\x72\x051.8.8" // A nested message that holds what looks like the version.
	v := release.Version{Major: 1, Minor: 7, Patch: 2}
	for name, test := range map[string]struct {
		message, lock string
		want          Plan
	}{
		"plain":                  {decoy + "\x72\x051.7.2", `# maintained by "tofu init"`, Plan{Writer: v}},
		"destroy":                {"\x72\x051.7.2\x88\x01\x01", "", Plan{Writer: v, Destroys: true}},
		"Terraform's by field":   {"\x72\x051.9.1\xd0\x01\x01", "", Plan{}},
		"Terraform's by lock":    {"\x72\x051.7.2", `# maintained by "terraform init"`, Plan{}},
		"cut short":              {"\x72\x051.7.2\x1a\x7f", "", Plan{}},
		"a path for its version": {"\x72\x05../..", "", Plan{}},
	} {
		if got := planOf(test.message, test.lock); got != test.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("\x08\x03\x72\x061.11.5\x88\x01\x01")
	f.Add("\x1a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")
	f.Fuzz(func(t *testing.T, data string) {
		for _, plan := range []Plan{planOf(data, ""), read(bytes.NewReader([]byte(data)), int64(len(data)))} {
			if again, err := release.Parse(plan.Writer.String()); err != nil || again != plan.Writer {
				t.Fatalf("the writer is %q", plan.Writer)
			}
		}
	})
}
