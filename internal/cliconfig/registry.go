package cliconfig

import (
	"strconv"
	"time"

	"github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/ast"

	"tofuw/internal/environ"
)

// RegistryLimits is how long OpenTofu waits for each answer of a registry, and how often it asks again.
type RegistryLimits struct {
	// Timeout is not positive if there is no limit.
	Timeout time.Duration
	Retries int
}

func defaultRegistryLimits() RegistryLimits {
	return RegistryLimits{Timeout: 10 * time.Second, Retries: 1}
}

// readBlock applies a registry_protocols block.
func (l *RegistryLimits) readBlock(body ast.Node) error {
	var block struct {
		Retries *int `hcl:"retry_count"`
		Seconds *int `hcl:"request_timeout_seconds"`
	}
	err := hcl.DecodeObject(&block, body)
	if block.Retries != nil {
		l.Retries = max(*block.Retries, 0)
	}
	if block.Seconds != nil {
		l.Timeout = time.Duration(*block.Seconds) * time.Second
	}
	return err
}

// readVariables applies the variables, which come before the block. OpenTofu ignores all but a positive number.
func (l *RegistryLimits) readVariables(variables environ.Variables) {
	if retries, err := strconv.Atoi(variables.Get("TF_REGISTRY_DISCOVERY_RETRY")); err == nil && retries > 0 {
		l.Retries = retries
	}
	if seconds, err := strconv.Atoi(variables.Get("TF_REGISTRY_CLIENT_TIMEOUT")); err == nil && seconds > 0 {
		l.Timeout = time.Duration(seconds) * time.Second
	}
}
