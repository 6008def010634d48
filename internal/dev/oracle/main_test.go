//go:build unix

package oracle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"tofuw/cache"
	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

// shared has what every test uses: tofuw, its cache of releases, and a mirror that lists them.
var shared string

func TestMain(m *testing.M) {
	var err error
	shared, err = os.MkdirTemp("", "oracle")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(shared)
	m.Run()
}

// releases has those that a test may move to. The last is optional.
var releases = []string{"1.9.1", "1.11.5", "1.12.6"}

// The Terraforms that a team may come from, as scripts/tools names them. Many stayed on the last under the old licence.
const newestTerraform, terraform15 = "terraform", "terraform-1.5.7"

// installed builds tofuw, and returns its settings.
var installed = sync.OnceValues(func() ([]string, error) {
	build := exec.Command("go", "build", "-o", shared, "tofuw/cmd/tofuw")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	mirror, err := testmirror.New(filepath.Join(shared, "mirror"))
	if err != nil {
		return nil, err
	}
	store := cache.Cache{Dir: filepath.Join(shared, "cache"), Platform: release.Host()}
	for _, name := range releases {
		if path, found := testtools.Find("tofu-" + name); found {
			// Packing the real binary would take longer than the tests.
			version, _ := release.Parse(name)
			_, installErr := store.Install(context.Background(), version, func(_ context.Context, to *os.File) error {
				from, err := os.Open(path)
				if err != nil {
					return err
				}
				defer from.Close()
				_, err = io.Copy(to, from)
				return err
			})
			err = errors.Join(err, installErr, mirror.Publish(name, nil))
		}
	}
	return []string{"TOFUW_CACHE_DIR=" + store.Dir, "TOFUW_MIRROR=" + mirror.Dir, "TOFUW_SIGNING_KEY=" + mirror.KeyFile}, err
})

// team has a repository in top, with its root in app, and runs Terraform until it switches.
type team struct {
	*testing.T
	top, repository string
	env             []string
	// program is what the team types, and initArgs what it gives to init.
	program, initArgs string
	// planner is the version of the program that made the last plan.
	planner string
}

func newTeam(t *testing.T, env []string, from, to string, tools ...string) *team {
	t.Helper()
	testtools.Need(t, "tofu-"+to)
	top, err := filepath.EvalSymlinks(t.TempDir())
	testtools.Must(t, err)
	bin := filepath.Join(top, "bin")
	testtools.Must(t, errors.Join(os.Mkdir(bin, 0o755), os.Symlink(filepath.Join(shared, "tofuw"), filepath.Join(bin, "tofuw"))))
	testtools.Must(t, os.Symlink(testtools.Need(t, from), filepath.Join(bin, "terraform")))
	for _, tool := range tools {
		testtools.Must(t, os.Symlink(testtools.Need(t, tool), filepath.Join(bin, tool)))
	}
	settings, err := installed()
	testtools.Must(t, err)
	env = slices.Concat(env, settings, []string{"PATH=" + bin + ":/usr/bin:/bin", "TOP=" + top, "TOFUW_DEFAULT_VERSION=" + to})
	m := &team{T: t, top: top, repository: filepath.Join(top, "repository"), env: env, program: "terraform -chdir=app"}
	m.write(".gitignore", ".terraform\n.terragrunt-cache\n")
	m.must("git init -q")
	return m
}

func (m *team) write(files ...string) { testtools.Write(m, m.repository, files...) }

// try runs a shell command at the top of the repository.
func (m *team) try(line string) (stdout []byte, err error) {
	command, stderr := exec.CommandContext(m.Context(), "sh", "-ec", line), &bytes.Buffer{}
	command.Dir, command.Env, command.Stderr = m.repository, m.env, stderr
	stdout, err = command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", line, err, stderr)
	}
	return stdout, err
}

func (m *team) must(line string) {
	m.Helper()
	if stdout, err := m.try(line); err != nil {
		m.Fatalf("%s%v", stdout, err)
	}
}

// onCopy does something in a copy of the repository, and puts everything back. The copy has the same path, by which Terragrunt goes.
func (m *team) onCopy(do func()) {
	m.must(`cp -Rp . "$TOP/original"`)
	do()
	testtools.Must(m, errors.Join(
		os.RemoveAll(m.repository), os.Rename(filepath.Join(m.top, "original"), m.repository),
		os.RemoveAll(filepath.Join(m.top, "bin", "tofu")),
	))
}

// row is what a report says of one root.
type row struct {
	Verdict, Reason, State, From, To string
	Resources, Changes               int
	Differences                      []struct{ Address string }
}

// rehearse also checks that the exit code goes with the verdict, and that no value is in the report.
func (m *team) rehearse(args string) row {
	m.Helper()
	stdout, err := m.try("tofuw rehearse -json -from terraform " + args)
	var report struct{ Roots []row }
	if json.Unmarshal(stdout, &report) != nil || len(report.Roots) != 1 || bytes.Contains(stdout, []byte("SECRET")) {
		m.Fatalf("the report is %s\n%v", stdout, err)
	}
	code := 0
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		code = exit.ExitCode()
	}
	if want := map[string]int{"differs": 1, "fails": 1, "unchecked": 2}[report.Roots[0].Verdict]; code != want {
		m.Errorf("exit %d with the report %s\n%v", code, stdout, err)
	}
	return report.Roots[0]
}

// nextPlan is the plan that the team gets if it goes on as it is. args are for plan.
func (m *team) nextPlan(args string) (plan string, err error) {
	m.onCopy(func() { plan, err = m.plan(m.program, "", args) })
	return plan, err
}

// switchedPlan is the plan that it gets by following docs/from-terraform.md.
func (m *team) switchedPlan(args string) (plan string, err error) {
	m.onCopy(func() {
		_, _ = m.try("tofuw migrate") // Whatever it leaves, init and plan meet.
		m.must(`tofuw shim "$TOP/bin"`)
		// Without the variable, a unit that migrate cannot move would stay on Terraform.
		plan, err = m.plan("TG_TF_PATH=tofu "+strings.Replace(m.program, "terraform", "tofu", 1), "-reconfigure", args)
	})
	return plan, err
}

var instant = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// plan spells a plan out so that equal text means equal plans. It owes nothing to tofuw's own comparison.
func (m *team) plan(program, initArgs, args string) (string, error) {
	stdout, err := m.try(fmt.Sprintf(`%[1]s init %s %s >&2; %[1]s plan -out="$TOP/plan" %[4]s >&2; %[1]s show -json "$TOP/plan"`, program, initArgs, m.initArgs, args))
	if err != nil {
		return "", err
	}
	type change struct {
		Actions       []string
		Before, After json.RawMessage
	}
	var shown struct {
		Version   string `json:"terraform_version"`
		Resources []struct {
			Address string
			Change  change
		} `json:"resource_changes"`
		Outputs map[string]change `json:"output_changes"`
		Checks  []struct{ Status string }
	}
	testtools.Must(m, json.Unmarshal(stdout, &shown))
	m.planner, shown.Version = shown.Version, ""
	text, err := json.MarshalIndent(shown, "", " ")
	return instant.ReplaceAllString(string(text), "now"), err
}
