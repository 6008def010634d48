//go:build unix

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	osuser "os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"tofuw/internal/dev/testtools"
)

// stateStore serves the http and s3 backends, and notes every request that is not a read.
type stateStore struct {
	*httptest.Server
	mu      sync.Mutex
	objects map[string][]byte
	changes []string
}

func newStateStore(t *testing.T) *stateStore {
	t.Helper()
	s := &stateStore{objects: map[string][]byte{}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *stateStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		s.changes = append(s.changes, r.Method+" "+r.URL.Path)
	}
	switch object, found := s.objects[r.URL.Path]; {
	case r.URL.Query().Has("list-type"), r.URL.Query().Has("prefix"): // Terraform 1.5 lists in the older way.
		fmt.Fprint(w, "<ListBucketResult>")
		for path := range s.objects {
			fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", strings.TrimPrefix(path, "/bucket/"))
		}
		fmt.Fprint(w, "</ListBucketResult>")
	case r.Method == http.MethodPost || r.Method == http.MethodPut:
		s.objects[r.URL.Path] = body
	case r.Method == http.MethodDelete:
		delete(s.objects, r.URL.Path)
	case r.Method == "LOCK" || r.Method == "UNLOCK":
	case found:
		_, _ = w.Write(object)
	default:
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	}
}

func (s *stateStore) object(path string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[path]
}

// history is every change so far.
func (s *stateStore) history() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.changes, "\n")
}

func httpBackend(url string) string {
	return fmt.Sprintf("terraform {\n  backend \"http\" {\n    address = %q\n"+
		"    lock_address = %[1]q\n    unlock_address = %[1]q\n  }\n}\n", url)
}

func s3Backend(url, more string) string {
	return `terraform {
	  backend "s3" {
	    bucket = "bucket"
	    key = "state"
	    region = "us-east-1"
	    access_key = "x"
	    secret_key = "x"
	    use_path_style = true
	    endpoints = { s3 = "` + url + `" }
	    skip_credentials_validation = true
	    skip_requesting_account_id = true
	    skip_metadata_api_check = true
	    skip_s3_checksum = true
	    ` + more + `
	  }
	}
	`
}

const encryptedState = `terraform {
	  encryption {
	    key_provider "pbkdf2" "k" {
	      passphrase = var.phrase
	      iterations = 200000
	      hash_function = "sha256"
	    }
	    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
	    state { method = method.aes_gcm.m }
	  }
	}
	`

// startPostgres returns a connection string, and a function that shows every row with the transaction that last wrote
// it, and every table and index.
func startPostgres(t *testing.T) (string, func() string) {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		testtools.Skip(t, "the state check on a pg backend (install Debian's postgresql)")
	}
	dir, err := os.MkdirTemp("", "postgres")
	testtools.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	var account *syscall.Credential
	if nobody, err := osuser.Lookup("nobody"); os.Getuid() == 0 && err == nil { // PostgreSQL refuses to run as root.
		id, _ := strconv.Atoi(nobody.Uid)
		account = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
		testtools.Must(t, os.Chown(dir, id, id))
	}
	run := func(program string, args ...string) string {
		command := exec.Command(filepath.Join(filepath.Dir(found[0]), program), args...)
		command.Dir, command.SysProcAttr = dir, &syscall.SysProcAttr{Credential: account}
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
		return string(output)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testtools.Must(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	testtools.Must(t, listener.Close())
	run("initdb", "--auth=trust", "--username=tofu", "--no-sync", "data")
	run("pg_ctl", "start", "--pgdata=data", "--log=log", fmt.Sprintf("--options=-h 127.0.0.1 -p %d -k %s -F", port, dir))
	t.Cleanup(func() { run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate") })
	connection := fmt.Sprintf("postgres://tofu@127.0.0.1:%d/postgres?sslmode=disable", port)
	return connection, func() string {
		return run("psql", connection, "-c", "select xmin, name, md5(data) from terraform_remote_state.states order by name",
			"-c", "select relname from pg_class where oid > 16383 order by 1",
			"-c", "select last_value from public.global_states_id_seq")
	}
}

// TestRealStateCheckChangesNothing rolls a pin back on each backend.
// The state check must find skip_destroy in every way of getting there, and only read.
func TestRealStateCheckChangesNothing(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"http", "s3", "pg"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			u, store := newRealUser(t, "main.tf", destroyFalseResource+plainResource).with112(), newStateStore(t)
			history := store.history
			switch backend {
			case "http":
				testtools.Write(t, u.dir, "backend.tf", httpBackend(store.URL+"/state"))
			case "s3":
				testtools.Write(t, u.dir, "backend.tf", s3Backend(store.URL, "use_lockfile = true"))
			case "pg":
				var connection string
				connection, history = startPostgres(t)
				testtools.Write(t, u.dir, "backend.tf", "terraform {\n  backend \"pg\" {\n    conn_str = \""+connection+"\"\n  }\n}\n")
			}
			u.run("init").exits(0)
			u.run("apply", "-auto-approve").exits(0, "2 added")
			testtools.Write(t, u.dir, "main.tf", plainResource, ".opentofu-version", "1.11.5")
			testtools.Must(t, os.RemoveAll(filepath.Join(u.dir, ".terraform"))) // A fresh checkout.
			u.run("init").exits(0)

			before := history()
			for _, line := range []string{
				"apply -auto-approve", "refresh", "state rm terraform_data.a", "taint terraform_data.a", "init -migrate-state",
			} {
				u.run(strings.Fields(line)...).exits(1, "destroy = false in the state: terraform_data.kept")
			}
			if backend != "http" {
				// Pulling a workspace that does not exist would create it. The flag makes the command itself fail before it could.
				u.with("TF_WORKSPACE=missing").run("apply", "-parallelism=many").exits(1, "-parallelism").lacks("skip_destroy")
			}
			if after := history(); after != before || before == "" {
				t.Errorf("before the pull ran:\n%s\nafter:\n%s", before, after)
			}

			// The way out that the state check names.
			u.with("TOFUW_VERSION=1.12.6").run("state", "rm", "terraform_data.kept").exits(0)
			u.run("apply", "-auto-approve").exits(0, "0 destroyed").silently()
		})
	}
}

func TestRealStateCheckSeesEveryWorkspaceThatInitWouldCopy(t *testing.T) {
	t.Parallel()
	store := newStateStore(t)
	u := newRealUser(t, "main.tf", destroyFalseResource, "backend.tf", s3Backend(store.URL, "")).with112()
	u.run("init").exits(0)
	u.run("workspace", "new", "blue").exits(0)
	u.run("apply", "-auto-approve").exits(0)
	old := u.with("TOFUW_VERSION=1.11.5")
	testtools.Write(t, u.dir, "main.tf", "")
	old.run("apply", "-auto-approve").exits(1, "destroy = false in the state")
	old.run("workspace", "select", "default").exits(0)
	old.run("apply", "-auto-approve").exits(0)
	testtools.Write(t, u.dir, "backend.tf", "")
	old.run("init", "-migrate-state", "-force-copy").exits(1, "destroy = false in the state: terraform_data.kept")
}

func TestRealSavedPlanIsCheckedAgainstItsOwnBackend(t *testing.T) {
	t.Parallel()
	store := newStateStore(t)
	for backend, setting := range map[string]string{
		"http": "-backend-config=address=" + store.URL + "/", "local": "-backend-config=path=",
	} {
		u := newRealUser(t, "main.tf", destroyFalseResource, "backend.tf", "terraform {\n  backend \""+backend+"\" {}\n}\n").with112()
		u.run("init", setting+"prod").exits(0)
		u.run("apply", "-auto-approve").exits(0)
		testtools.Write(t, u.dir, "main.tf", plainResource, ".opentofu-version", "1.11.5")
		u.run("plan", "-out=prod.plan").exits(0)
		u.run("init", "-reconfigure", setting+"dev").exits(0)
		u.run("plan", "-out=dev.plan").exits(0)
		u.run("apply", "prod.plan").exits(1, "destroy = false in the state")
		u.run("init", "-reconfigure", setting+"prod").exits(0)
		u.run("apply", "dev.plan").exits(0, "1 added")
	}
}

func TestRealInitIsStoppedOnlyIfLocalStateMoves(t *testing.T) {
	t.Parallel()
	u := newRealUser(t, "main.tf", destroyFalseResource).with112()
	u.run("apply", "-auto-approve").exits(0)
	u.run("workspace", "new", "blue").exits(0)
	u.run("apply", "-auto-approve").exits(0)
	u.run("workspace", "select", "default").exits(0)
	testtools.Write(t, u.dir, "main.tf", `locals { elsewhere = "new.tfstate" }`, ".opentofu-version", "1.11.5")
	initWith := func(setting string) outcome {
		testtools.Write(t, u.dir, "backend.tf", "terraform {\n  backend \"local\" { "+setting+" }\n}\n")
		return u.run("init", "-force-copy")
	}
	initWith("path = local.elsewhere").exits(1, "destroy = false in the state")
	initWith(`workspace_dir = "envs"`).exits(1, "destroy = false in the state")
	initWith(`path = "./terraform.tfstate"`).exits(1, "destroy = false in the state") // OpenTofu takes it for another file.
	initWith(`path = "terraform.tfstate"`).exits(0)
	for _, file := range []string{"terraform.tfstate", "terraform.tfstate.d/blue/terraform.tfstate"} {
		if !strings.Contains(testtools.Read(t, u.dir, file), "skip_destroy") {
			t.Errorf("%s has lost skip_destroy", file)
		}
	}
	u.run("workspace", "new", "green").exits(0)
	u.capture(u.with("TOFUW="+fixture.tofuw).program("bash", "-c", "$TOFUW state push - <terraform.tfstate")).
		exits(1, "destroy = false in the state")
}

// TestRealStateCheckHasTheKeys covers the ways in which the pull cannot get at encrypted state from the user's directory.
func TestRealStateCheckHasTheKeys(t *testing.T) {
	t.Parallel()
	const variable = "variable \"phrase\" {}\nlocals {\n  phrase = var.phrase\n  other = terraform_data.kept.id\n}\n"
	const asJSON = `{"variable": {"phrase": {}}, "terraform": [{"encryption": {
		"key_provider": {"pbkdf2": {"k": {"passphrase": "${var.phrase}", "iterations": 200000}}},
		"method": {"aes_gcm": {"m": {"keys": "${key_provider.pbkdf2.k}"}}}, "state": {"method": "method.aes_gcm.m"}}}]}`
	store := newStateStore(t)
	for name, c := range map[string]struct {
		keys, after []string
		command     string
	}{
		"a constraint that shuts it out": {
			after: []string{"v.tofu", `terraform { required_version = "~> 1.11.0" }`}, command: "apply -auto-approve",
		},
		"keys in JSON": {
			keys: []string{"keys.tf.json", asJSON}, command: "apply -auto-approve -state=./elsewhere/../terraform.tfstate",
		},
		"a copy to a new backend": {
			after: []string{"backend.tf", httpBackend(store.URL + "/state")}, command: "init -force-copy",
		},
		"a key in a file": {keys: []string{
			"keys.tf", strings.Replace(encryptedState, "var.phrase", `file("a.auto.tfvars")`, 1) + `variable "phrase" {}`,
		},
			command: "apply -auto-approve"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newRealUser(t, "main.tf", destroyFalseResource, "a.auto.tfvars", `phrase = "sixteen-or-more-characters"`).with112()
			if c.keys == nil {
				c.keys = []string{"keys.tf", variable + strings.Replace(encryptedState, "var.", "local.", 1)}
			}
			testtools.Write(t, u.dir, c.keys...)
			u.run("apply", "-auto-approve").exits(0)
			testtools.Must(t, os.RemoveAll(filepath.Join(u.dir, ".terraform")))
			testtools.Write(t, u.dir, append(c.after, "main.tf", `resource "terraform_data" "kept" {}`)...)
			u.with("TOFUW_VERSION=1.11.5").run(strings.Fields(c.command)...).
				exits(1, "destroy = false in the state: terraform_data.kept")
		})
	}
}

// TestRealStateCheckLeavesPipesAlone uses encrypted state, for which the pull is given the user's variables.
func TestRealStateCheckLeavesPipesAlone(t *testing.T) {
	t.Parallel()
	const phrase, names = "sixteen-or-more-characters", `names = ["a"]`
	u := newRealUser(t, "a.tfvars", names, "encryption.tf", strings.Replace(encryptedState,
		"var.phrase", strconv.Quote(phrase), 1), "main.tf", `variable "names" { default = [] }
		resource "terraform_data" "a" { for_each = toset(var.names) }`).with112().with("TOFUW_VERSION=1.11.5")
	shell := func(script string) outcome {
		return u.capture(u.with("TOFUW="+fixture.tofuw).program("bash", "-c", script))
	}
	u.run("apply", "-auto-approve", "-var-file=a.tfvars").exits(0, "1 added")
	shell(`$TOFUW apply -auto-approve -var-file=<(echo '`+names+`')`).exits(0, "0 destroyed").silently()
	shell(`echo '`+names+`' | $TOFUW apply -auto-approve -var-file=/dev/stdin`).exits(0, "0 destroyed").silently()
	shell(`TF_CLI_ARGS_apply=-var-file=/dev/fd/7 $TOFUW apply -auto-approve 7< <(echo '`+names+`')`).exits(0, "0 destroyed").silently()
	shell(`mkfifo ../named; echo '`+names+`' >../named & $TOFUW apply -auto-approve -var-file=../named`).
		exits(0, "0 destroyed").silently()
}

// watchPipe makes a named pipe, and fails the test if anything opens it for reading.
func watchPipe(t *testing.T, path string) {
	t.Helper()
	testtools.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), syscall.Mkfifo(path, 0o600)))
	var over atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for !over.Load() {
			file, err := os.OpenFile(path, os.O_WRONLY, 0) // It waits for a reader.
			if !over.Load() {
				t.Errorf("%s was opened (%v)", path, err)
			}
			_ = file.Close()
		}
	})
	t.Cleanup(func() {
		over.Store(true)
		reader, _ := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		writer.Wait()
		_ = reader.Close()
	})
}

// TestRealStateCheckWorksBesidePipes has a fresh checkout of a state with skip_destroy, where a state check that gave
// up would let the command through.
func TestRealStateCheckWorksBesidePipes(t *testing.T) {
	t.Parallel()
	const phrase = `"sixteen-or-more-characters"`
	backend := s3Backend(newStateStore(t).URL, "")
	first := newRealUser(t, "main.tf", destroyFalseResource, "backend.tf", backend,
		"keys.tf", strings.Replace(encryptedState, "var.phrase", phrase, 1)).with112()
	first.run("init").exits(0)
	first.run("apply", "-auto-approve").exits(0, "1 added")
	for name, c := range map[string]struct {
		// pipes lie below the home directory, which HOME stands for in the rest.
		pipes, env, flags []string
		key, more, want   string
	}{
		"in variables": {
			pipes: []string{"a", "b"},
			env:   []string{"PREVIEW=HOME/a", "LIST=x:../b", "TF_CLI_CONFIG_FILE=HOME/a", "AWS_CONFIG_FILE=HOME/b"},
		},
		"in the home directory": {pipes: []string{".aws/credentials", ".aws/config", ".pgpass", ".tofurc", ".terraform.d/team.tfrc"},
			env: []string{"TF_CLI_CONFIG_FILE="}},
		"as the file of tokens": {pipes: []string{".terraform.d/credentials.tfrc.json"}},
		"in the directory": {pipes: []string{"project/terraform.tfvars", "project/log", "a"}, flags: []string{"-var=log=HOME/a"},
			more: "variable \"log\" {}\nlocals { log = file(\"log\") }"},
		"beside a key in a file": {
			pipes: []string{"project/log", "project/prod.tfvars"}, key: `file("key")`, more: `output "log" { value = file("log") }`,
		},
		"as the key": {pipes: []string{"a"}, key: `file("../a")`, want: "could use up the pipe ../a"},
		"as a variable's key": {
			pipes: []string{"a"}, key: `file(var.key)`, more: `variable "key" { default = "~/a" }`, want: "could use up the pipe",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newRealUser(t, "main.tf", c.more, "backend.tf", backend, "key", strings.Trim(phrase, `"`),
				"keys.tf", strings.Replace(encryptedState, "var.phrase", cmp.Or(c.key, phrase), 1),
				".terraform/terraform.tfstate", testtools.Read(t, first.dir, ".terraform/terraform.tfstate")).with112()
			u.run("resolve").exits(0) // The tofu on PATH is asked for its version only once.
			home := filepath.Dir(u.dir)
			for _, pipe := range c.pipes {
				watchPipe(t, filepath.Join(home, pipe))
			}
			spell := func(words []string) []string {
				return strings.Fields(strings.ReplaceAll(strings.Join(words, " "), "HOME", home))
			}
			// Under strict, a state that is not checked stops the command too, so nothing but the pull runs.
			u = u.with(spell(c.env)...).with("HOME="+home,
				"TOFUW_VERSION=1.11.5", "TOFUW_PREFLIGHT=strict", "AWS_EC2_METADATA_DISABLED=true")
			u.run(append([]string{"apply", "-auto-approve", "-json"}, spell(c.flags)...)...).
				exits(1, cmp.Or(c.want, "destroy = false in the state: terraform_data.kept"))
		})
	}
}

func TestRealEncryptionIsNeverIgnored(t *testing.T) {
	t.Parallel()
	binary, found := testtools.Find("tofu-1.6.3")
	if !found {
		testtools.Skip(t, "the test of TF_ENCRYPTION on a real 1.6 (put tofu-1.6.3 in .tools/bin)")
	}
	dir := t.TempDir()
	testtools.Must(t, os.Symlink(binary, filepath.Join(dir, "tofu")))
	settings := strings.NewReplacer("terraform {\n\t  encryption {", "", "\t  }\n\t}",
		"", "var.phrase", `"sixteen-or-more-characters"`).Replace(encryptedState)
	u := newRealUser(t, "main.tf", `resource "terraform_data" "a" { input = "hunter2" }`).
		with("PATH="+dir+":/usr/bin:/bin", "TF_ENCRYPTION="+settings)
	u.with("TOFUW_VERSION=1.6.3").run("apply", "-auto-approve").exits(1, "ignores TF_ENCRYPTION")
	u.run("apply", "-auto-approve").exits(0, "1 added") // Not on the 1.6 that PATH offers.
	state := testtools.Read(t, u.dir, "terraform.tfstate")
	if strings.Contains(state, "hunter2") || !strings.Contains(state, "encrypted_data") {
		t.Errorf("the state is %s", state)
	}
}

func TestRealDirectoryFromBeforeTofuwKeepsItsFirstRelease(t *testing.T) {
	t.Parallel()
	store := newStateStore(t)
	u := newRealUser(t, "main.tf", plainResource, "backend.tf", httpBackend(store.URL+"/state"))
	u.run("install", "1.9.1").exits(0)
	u.capture(u.program(testtools.Need(t, "tofu-1.9.1"), "init")).exits(0)
	u.run("apply", "-auto-approve").exits(0)
	u.run("install", "1.11.5").exits(0)
	u.run("apply", "-auto-approve", "-replace=terraform_data.a").exits(0, "1 destroyed")
	if state := string(store.object("/state")); !strings.Contains(state, `"1.9.1"`) {
		t.Errorf("another release wrote the state: %s", state)
	}
}
