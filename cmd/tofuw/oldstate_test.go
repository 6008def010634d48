//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

func TestRealStateOfTerraform012IsRepairedAsAdvised(t *testing.T) {
	t.Parallel()
	const state = `{"version": 4, "terraform_version": "0.12.31", "serial": 1, "lineage": "a", "resources": [
		{"mode": "managed", "type": "null_resource", "name": "a", "provider": %s, "instances": [{"attributes": {"id": "1"}}]}]}`
	for _, address := range []string{"provider.null", `provider["registry.terraform.io/-/null"]`} {
		u := newRealUser(t, "main.tf", `resource "null_resource" "a" {}`,
			"terraform.tfstate", fmt.Sprintf(state, strconv.Quote(address)))
		u = u.withProviders(testtools.Need(t, "providers")).withCommands("terraform").
			with("TF_CLI_ARGS_state_replace_provider=-auto-approve")
		u.run("preflight").exits(1, "[state-legacy-provider]", "-/null hashicorp/null")
		u.follows(u.run("init").exits(1), "state-legacy-provider").exits(0)
		u.run("init").exits(0).lacks("state-legacy-provider")
	}
}

func TestRealTerraform139CannotReadAValidationsResult(t *testing.T) {
	t.Parallel()
	u := newRealUser(t, ".terraform-version", "1.3.9\n", "main.tf", `
variable "zone" {
  default = "a"
  validation {
    condition     = length(var.zone) == 1
    error_message = "One letter."
  }
}
output "zone" { value = var.zone }`)
	u.run("init").exits(0, "Upgrade to Terraform 1.3.10 first")
	u.run("apply", "-auto-approve").exits(0)
	u.capture(u.program(testtools.Need(t, "terraform-1.3.9"), "output", "-no-color")).exits(1, "checkable object kind")
	u.capture(u.program(testtools.Need(t, "terraform-1.5.7"), "output", "-no-color")).exits(0, `zone = "a"`)
}

func TestRealChecksumIsRefusedUntilTheAdviceIsTaken(t *testing.T) {
	t.Parallel()
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-Amz-Checksum-Sha256") != "" || r.Header.Get("X-Amz-Sdk-Checksum-Algorithm") != "":
			w.WriteHeader(http.StatusBadRequest)
		case r.URL.Query().Has("prefix"):
			_, _ = io.WriteString(w, "<ListBucketResult/>")
		case r.Method != http.MethodPut:
			w.WriteHeader(http.StatusNotFound)
			_, _ = io.WriteString(w, "<Error><Code>NoSuchKey</Code></Error>")
		}
	}))
	defer bucket.Close()
	u := newRealUser(t, ".terraform-version", "1.5.7\n", "main.tf", strings.ReplaceAll(`
terraform {
  backend "s3" {
    bucket                      = "states"
    key                         = "app"
    region                      = "us-east-1"
    access_key                  = "made-up"
    secret_key                  = "made-up"
    endpoint                    = "URL"
    iam_endpoint                = "URL"
    sts_endpoint                = "URL"
    force_path_style            = true
    skip_credentials_validation = true
    skip_metadata_api_check     = true
  }
}
output "a" { value = 1 }`, "URL", bucket.URL))
	u.run("init").exits(0, "If 127.0.0.1 refuses it", "skip_s3_checksum = true")
	u.run("apply", "-auto-approve").exits(1, "errored.tfstate")
	u.run("init", "-reconfigure", "-backend-config=skip_s3_checksum=true").exits(0).lacks("backend-s3-checksum")
	u.run("apply", "-auto-approve").exits(0)
}
