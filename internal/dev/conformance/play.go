package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Player runs cases on one real binary.
type Player struct {
	Path   string
	Binary Binary
	// Providers is a filesystem mirror with the null, local and random providers, under both registries.
	Providers string
}

// NewPlayer asks a binary what it is.
func NewPlayer(path, providers string) (Player, error) {
	path, pathErr := filepath.Abs(path)
	providers, err := filepath.Abs(providers)
	if err := errors.Join(pathErr, err); err != nil {
		return Player{}, err
	}
	command := exec.Command(path, "version")
	command.Env = []string{"CHECKPOINT_DISABLE=1"}
	output, err := command.Output()
	found := regexp.MustCompile(`(?m)^(OpenTofu|Terraform) v(\S+)`).FindStringSubmatch(string(output))
	if found == nil {
		return Player{}, errors.Join(fmt.Errorf("%s is neither OpenTofu nor Terraform", path), err)
	}
	return Player{path, Binary(strings.TrimPrefix(strings.ToLower(found[1]), "open") + "-" + found[2]), providers}, nil
}

// Environment keeps a binary to local files: providers come from the mirror, and every other host from a closed loopback port.
func Environment(home, providers string) ([]string, error) {
	settings := filepath.Join(home, "cli.tfrc")
	text := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", providers)
	return []string{
		"HOME=" + home, "TF_CLI_CONFIG_FILE=" + settings, "TF_INPUT=0", "CHECKPOINT_DISABLE=1",
		"AWS_EC2_METADATA_DISABLED=true", "GCE_METADATA_HOST=127.0.0.1:1",
		"HTTP_PROXY=http://127.0.0.1:1", "HTTPS_PROXY=http://127.0.0.1:1",
	}, os.WriteFile(settings, []byte(text), 0o644)
}

var (
	colour    = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	errorLine = regexp.MustCompile(`Error: (.*)`)
)

// Play runs a case's steps in dir, which holds its files, up to the first that fails.
func (p Player) Play(c Case, dir string) (Result, error) {
	result := Result{Case: c.Name, Binary: p.Binary}
	for _, step := range c.Steps {
		output, failed, err := p.run(c, dir, step)
		if err != nil {
			return result, err
		}
		if !failed {
			continue
		}
		if accepted, err := c.accepted(output); accepted || err != nil {
			return result, err
		}
		result.Step, result.Error = StepName(step), firstError(output)
		break
	}
	return result, nil
}

// run runs one command of a case. The error is for a command that did not start or did not end.
func (p Player) run(c Case, dir string, args []string) (output string, failed bool, err error) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(home)
	env, err := Environment(home, p.Providers)
	if err != nil {
		return "", false, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, p.Path, args...)
	command.Dir, command.Env = dir, append(append(env, "PATH=/usr/bin:/bin"), c.Env...)
	raw, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && (!exited || ctx.Err() != nil) {
		return "", false, fmt.Errorf("%s on %s: %w", c.Name, p.Binary, errors.Join(err, ctx.Err()))
	}
	return colour.ReplaceAllString(string(raw), ""), err != nil, nil
}

// firstError is the line by which the records know a refusal.
func firstError(output string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
	if found := errorLine.FindStringSubmatch(output); found != nil {
		line = found[1]
	}
	return fmt.Sprintf("%.100s", strings.Join(strings.Fields(line), " "))
}

// accepted applies accepted-if, which may start with ^(?!.*X) to say that X must be absent.
func (c Case) accepted(output string) (bool, error) {
	if c.AcceptedIf == "" {
		return false, nil
	}
	text, pattern := strings.Join(strings.Fields(strings.ReplaceAll(output, "│", " ")), " "), c.AcceptedIf
	if rest, negated := strings.CutPrefix(pattern, "^(?!.*"); negated {
		var absent string
		absent, pattern, _ = strings.Cut(rest, ")")
		if strings.Contains(text, absent) {
			return false, nil
		}
	}
	return regexp.MatchString(pattern, text)
}
