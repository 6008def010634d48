package cliconfig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/apparentlymart/go-versions/versions"

	"tofuw/exec"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// Token returns the bearer token for a host, or "": that of a TF_TOKEN_ variable, else of a credentials
// block, else of the helper.
func (c *Config) Token(ctx context.Context, host string) (string, error) {
	for _, pair := range slices.Backward(c.Variables) {
		name, token, _ := strings.Cut(pair, "=")
		name, found := strings.CutPrefix(name, "TF_TOKEN_")
		if found && Hostname(strings.NewReplacer("__", "-", "_", ".").Replace(name)) == host {
			return token, nil
		}
	}
	if token, found := c.tokens[host]; found || c.helper == nil {
		return token, nil
	}
	var answer struct{ Token string }
	var err error
	if program := c.helperProgram(); program != "" { // OpenTofu ignores a helper that is not installed.
		err = c.askHelper(ctx, "", &answer, program, slices.Concat(c.helper[1:], []string{"get", host})...)
	}
	return answer.Token, err
}

// helperProgram finds the newest of the files named terraform-credentials-NAME, or that with _vVERSION.
func (c *Config) helperProgram() (path string) {
	var newest versions.Version
	for _, dir := range dataDirs(c.Variables.Get) {
		for _, dir := range []string{filepath.Join(dir, "plugins"), filepath.Join(dir, "plugins", release.Host().String())} {
			entries, _ := os.ReadDir(dir) // Most are missing.
			for _, entry := range entries {
				name, text, _ := strings.Cut(strings.TrimSuffix(entry.Name(), ".exe"), "_v")
				text, _, _ = strings.Cut(text, "_x")
				version, _ := versions.ParseVersion(text)
				if name == "terraform-credentials-"+c.helper[0] && (path == "" || version.GreaterThan(newest)) {
					path, newest = filepath.Join(dir, entry.Name()), version
				}
			}
		}
	}
	return path
}

// askHelper runs a program that prints credentials as JSON. Nothing that it prints is repeated, in case that is a secret.
func (c *Config) askHelper(ctx context.Context, input string, answer any, program string, args ...string) error {
	c.helping.Lock()
	defer c.helping.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	child := osexec.CommandContext(ctx, program, args...)
	child.Env, child.Stdin, child.WaitDelay = c.Variables, strings.NewReader(input), time.Second
	exec.Isolate(child)
	output, err := child.Output()
	switch {
	case bytes.HasPrefix(output, []byte("credentials not found")): // How Docker's helpers say that they have none.
	case err != nil:
		return fmt.Errorf("the credentials helper %s failed: %w", filepath.Base(program), err)
	case json.Unmarshal(output, answer) != nil:
		return fmt.Errorf("the credentials helper %s printed no JSON object", filepath.Base(program))
	}
	return nil
}

// Login is the credentials for an OCI repository.
type Login struct {
	Username, Password string
	AccessToken        string `hcl:"access_token"`
	Helper             string `hcl:"docker_credentials_helper"`
}

// Login returns the credentials for a repository such as example.com/mirror/aws. Those for the longest
// prefix win, and among equals the CLI configuration's, then those of Podman's and Docker's files.
func (c *Config) Login(ctx context.Context, repository string) (Login, error) {
	var best Login
	longest := -1
	offer := func(prefix string, login Login) {
		if len(prefix) > longest && (prefix == "" || strings.HasPrefix(repository+"/", prefix+"/")) {
			best, longest = login, len(prefix)
		}
	}
	for prefix, login := range c.logins {
		offer(prefix, login)
	}
	for _, path := range containerFiles(c.Variables.Get) {
		var file struct {
			Auths       map[string]struct{ Auth []byte }
			CredHelpers map[string]string
			CredsStore  string
		}
		source, _ := safefile.Read(path, maxFileSize)
		_ = json.Unmarshal(source, &file) // Without it, the registry's refusal is reported.
		for prefix, entry := range file.Auths {
			if name, password, found := strings.Cut(string(entry.Auth), ":"); found {
				offer(prefix, Login{Username: name, Password: password})
			}
		}
		for host, helper := range file.CredHelpers {
			offer(host, Login{Helper: helper})
		}
		if file.CredsStore != "" {
			offer("", Login{Helper: file.CredsStore})
		}
	}
	if best.Helper == "" {
		return best, nil
	}
	host, _, _ := strings.Cut(repository, "/")
	var answer struct{ Username, Secret string }
	err := c.askHelper(ctx, "https://"+host, &answer, "docker-credential-"+best.Helper, "get")
	return Login{Username: answer.Username, Password: answer.Secret}, err
}
