package cliconfig

import (
	"os"
	"path/filepath"
	"slices"

	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
)

// WithoutPipes returns variables under which OpenTofu opens no named pipe for its CLI configuration.
// Secret managers make those.
func WithoutPipes(env environ.Variables) environ.Variables {
	if slices.ContainsFunc(Files(env.Get), cmdline.IsNamedPipe) {
		env = env.Set("TF_CLI_CONFIG_FILE", os.DevNull)
	}
	// OpenTofu opens the credentials file even if TF_CLI_CONFIG_FILE names another.
	if slices.ContainsFunc(Files(env.Without("TF_CLI_CONFIG_FILE=", "TERRAFORM_CONFIG=").Get), func(file string) bool {
		return filepath.Base(file) == "credentials.tfrc.json" && cmdline.IsNamedPipe(file)
	}) {
		env = env.Without("XDG_CONFIG_HOME=").Set("HOME", os.DevNull)
	}
	return env
}
