package cliconfig

import (
	"testing"
	"time"

	"tofuw/internal/cmdline"
)

func TestRegistryLimits(t *testing.T) {
	const block = "registry_protocols {\r\n  retry_count = 0\r\n  request_timeout_seconds = 40\r\n}\r\n"
	for _, c := range []struct {
		variables, file, text string
		seconds, retries      int
	}{
		{"", ".tofurc", "", 10, 1},
		{"TF_REGISTRY_CLIENT_TIMEOUT=60 TF_REGISTRY_DISCOVERY_RETRY=4", ".tofurc", "", 60, 4},
		{"TF_REGISTRY_CLIENT_TIMEOUT=60s TF_REGISTRY_DISCOVERY_RETRY=0", ".tofurc", "", 10, 1},
		{"", ".tofurc", block, 40, 0},
		{"TF_REGISTRY_DISCOVERY_RETRY=3", ".tofurc", block, 40, 3},
		{"", ".tofurc", `{"registry_protocols": {"retry_count": 5}}`, 10, 5},
		{"", ".terraform.d/more.tfrc", block, 10, 1},
	} {
		_, variables := home(t, c.variables, c.file, c.text)
		want := RegistryLimits{time.Duration(c.seconds) * time.Second, c.retries}
		if config := Load(variables); config.Registry != want || config.Fault != nil {
			t.Errorf("%+v: got %+v, %v", c, config.Registry, config.Fault)
		}
	}
}

func TestAMethodWithABadPatternServesNothing(t *testing.T) {
	for pattern, serves := range map[string]bool{
		"ACME/Null": true, "acme/*": true, "*/*": true, "*/*/*": true, "Registry.OpenTofu.org:443/*/*": true,
		"acme/other": false, "*/null": false, "*/acme/*": false, "*": false, `acme/null", "a_b/c`: false,
	} {
		_, variables := home(t, "", ".tofurc", "provider_installation {\n  direct { include = [\""+pattern+"\"] }\n}")
		methods := Load(variables).Methods(&cmdline.Call{})
		if got := len(methods) == 1 && methods[0].Serves("registry.opentofu.org/acme/null"); got != serves {
			t.Errorf("%s: got %t", pattern, got)
		}
	}
}
