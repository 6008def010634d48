package rehearse

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"tofuw/exec"
	"tofuw/internal/catalog"
	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/discover"
	"tofuw/internal/environ"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/standin"
	userSettings "tofuw/internal/settings"
)

// The programs that scripts/tools installs.
const theirs, older, newer = "terraform", "tofu-1.9.1", "tofu-1.11.5"

// TestMain lets the test program be a rehearsal's stand-in, as tofuw is.
func TestMain(m *testing.M) {
	exec.Prepare()
	if p, found := standin.Find(os.Args[0], os.Environ()); found {
		result, err := Answer(p, os.Args[1:], treeIn)
		if err != nil {
			log.Fatal(err)
		}
		result.Exit()
	}
	m.Run()
}

func treeIn(env project.Environment) *project.Tree {
	return project.NewTree(catalog.New(userSettings.Settings{Offline: true, Preflight: userSettings.On},
		catalog.Unobserved{}), ".", env)
}

var identified sync.Map

func binary(t *testing.T, name string) Program {
	t.Helper()
	path := testtools.Need(t, name)
	once, _ := identified.LoadOrStore(name,
		sync.OnceValues(func() (Program, error) { return identify(t.Context(), path, "", nil) }))
	found, err := once.(func() (Program, error))()
	testtools.Must(t, err)
	return found
}

// example is a user's tree. The root module is its directory "root".
type example struct {
	*testing.T
	top, root string
	env       environ.Variables
	options   Options
}

func newExample(t *testing.T, files ...string) *example {
	t.Helper()
	t.Parallel()
	env, err := conformance.Environment(t.TempDir(), testtools.Need(t, "providers"))
	testtools.Must(t, err)
	e := &example{T: t, top: t.TempDir(), options: Options{AllowEmpty: true}}
	e.env = append(testtools.Thrifty(env), "PATH=/usr/bin:/bin")
	e.root = filepath.Join(e.top, "root")
	e.write(files...)
	return e
}

func (e *example) write(files ...string) { testtools.Write(e, e.root, files...) }

func (e *example) setenv(pairs ...string) { e.env = append(e.env, pairs...) }

// run plays the user. Each command is split at spaces.
func (e *example) run(name string, commands ...string) {
	e.Helper()
	path := name
	if name != "git" {
		path = testtools.Need(e, name)
	}
	for _, line := range commands {
		command := osexec.Command(path, strings.Fields(line)...)
		command.Dir, command.Env = e.root, e.env
		if output, err := command.CombinedOutput(); err != nil {
			e.Fatalf("%s %s: %v\n%s", name, line, err, output)
		}
	}
}

// snapshot has the mode, time and contents of every file and directory.
func (e *example) snapshot() map[string]string {
	files := map[string]string{}
	testtools.Must(e, filepath.WalkDir(e.top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil || info.Mode().Type() == fs.ModeNamedPipe {
			return err
		}
		var contents []byte
		if info.Mode().IsRegular() {
			contents, err = os.ReadFile(path)
		}
		files[path] = fmt.Sprint(info.Mode(), info.ModTime(), sha256.Sum256(contents))
		return err
	}))
	return files
}

func (e *example) rehearseAll(from, to string, dirs ...string) []report.Row {
	e.Helper()
	return e.rehearseWith([2]Program{binary(e.T, from), binary(e.T, to)}, dirs...)
}

// rehearseWith also checks what holds for every rehearsal: the tree is as it was, and no format shows the word SECRET.
func (e *example) rehearseWith(programs [2]Program, dirs ...string) []report.Row {
	e.Helper()
	before, tree := e.snapshot(), treeIn(project.Environment{Variables: e.env})
	var jobs []job
	for _, dir := range dirs {
		found, err := discover.Roots(tree, discover.Selection{Dirs: []string{filepath.Join(e.root, dir)}})
		if len(found.Selected) == 0 {
			found.Selected = make([]*project.Root, 1)
			found.Selected[0], err = tree.OpenDir(filepath.Join(e.root, dir))
		}
		testtools.Must(e, err)
		jobs = append(jobs, job{root: found.Selected[0], programs: programs})
	}
	outcome, err := rehearseJobs(e.Context(), tree, jobs, e.options, func(int, int) {})
	testtools.Must(e, err)
	if after := e.snapshot(); !maps.Equal(before, after) {
		maps.DeleteFunc(after, func(path, state string) bool { return before[path] == state })
		e.Errorf("the rehearsal changed %q", slices.Sorted(maps.Keys(after)))
	}
	for _, format := range report.Formats {
		if text := written(e.T, outcome, format); strings.Contains(text, "SECRET") {
			e.Errorf("a value is in the report:\n%s", text)
		}
	}
	return outcome.Roots
}

func written(t *testing.T, outcome report.Report, format finding.Format) string {
	var text strings.Builder
	testtools.Must(t, outcome.Write(&text, format))
	return text.String()
}

// rehearse checks the root's verdict, and that the text report has each of the texts.
func (e *example) rehearse(from, to string, want report.Verdict, texts ...string) report.Row {
	e.Helper()
	result := e.rehearseAll(from, to, ".")[0]
	e.expect(result, want, texts...)
	return result
}

func (e *example) expect(result report.Row, want report.Verdict, texts ...string) {
	e.Helper()
	text := written(e.T, report.Report{Roots: []report.Row{result}}, finding.AsText)
	if result.Verdict != want || slices.ContainsFunc(texts, func(part string) bool { return !strings.Contains(text, part) }) {
		e.Errorf("want %s with %q, got:\n%s", want, texts, text)
	}
}

// stateServer is a server of objects. It speaks as much of the http, s3,
// gcs and consul backends' protocols as the tests need.
type stateServer struct {
	*httptest.Server
	mutex    sync.Mutex
	objects  map[string][]byte
	lock     []byte
	requests []string
}

func newStateServer(t *testing.T) *stateServer {
	s := &stateServer{objects: map[string][]byte{}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *stateServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	method, operation := r.Method, r.Header.Get("X-Amz-Target")
	if operation != "" {
		_, method, _ = strings.Cut(operation, ".")
	}
	s.requests = append(s.requests, method+" "+r.URL.Path)
	object, found := s.objects[r.URL.Path]
	switch {
	case method == "PutItem" && bytes.Contains(body, []byte(`"Info"`)): // DynamoDB, taking a lock.
		s.lock = body
		fmt.Fprint(w, "{}")
	case method == "GetItem" && !bytes.Contains(body, []byte("-md5")):
		_, _ = w.Write(s.lock)
	case operation != "":
		fmt.Fprint(w, "{}")
	case r.URL.Query().Has("list-type"):
		fmt.Fprint(w, "<ListBucketResult>")
		for path := range s.objects {
			fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", strings.TrimPrefix(path, "/bucket/"))
		}
		fmt.Fprint(w, "</ListBucketResult>")
	case r.URL.Query().Has("keys"):
		fmt.Fprint(w, `["state-env:blue"]`)
	case r.URL.Path == "/v1/kv/state-env:blue" && r.Method == http.MethodGet:
		fmt.Fprint(w, `[{"Key":"state-env:blue","Value":"eyJ2ZXJzaW9uIjo0fQ=="}]`) // {"version":4}
	case r.Method == http.MethodPut || r.Method == http.MethodPost:
		s.objects[r.URL.Path] = body
	case r.Method == http.MethodDelete:
		delete(s.objects, r.URL.Path)
	case r.Method == "LOCK" || r.Method == "UNLOCK":
	case !found:
		w.WriteHeader(http.StatusNotFound)
	default:
		w.Header().Set("Content-Length", fmt.Sprint(len(object)))
		_, _ = w.Write(object)
	}
}

// take returns the requests since it was last called.
func (s *stateServer) take() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// onlyRead checks that the requests since take read path, and neither wrote nor locked anything.
func (s *stateServer) onlyRead(t *testing.T, path string) {
	t.Helper()
	requests := s.take()
	if !slices.ContainsFunc(requests, func(request string) bool { return strings.HasSuffix(request, " "+path) }) {
		t.Errorf("%s was not read: %q", path, requests)
	}
	for _, request := range requests {
		if method, _, _ := strings.Cut(request, " "); method != http.MethodGet && method != http.MethodHead &&
			method != "GetItem" {
			t.Errorf("the rehearsal sent %s", request)
		}
	}
}

func backendBlock(kind, settings string) string {
	return fmt.Sprintf("terraform {\n  backend %q {\n%s\n  }\n}\n", kind, settings)
}

func data(name, input string) string {
	return fmt.Sprintf("resource \"terraform_data\" %q {\n  input = %s\n}\n", name, input)
}
