// Package testaws serves a made-up AWS account on loopback, with moto, to roots that use the real aws provider.
package testaws

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
	"tofuw/lockfile"
)

// ErrMissing is what Start returns without its tools.
var ErrMissing = errors.New("moto and the aws provider are not installed (run scripts/tools aws)")

// Bucket holds every root's state.
const Bucket = "states"

// Resources is how many instances an applied root has.
const Resources = 12

// Account is a running moto.
type Account struct {
	// Env is the whole environment for Terraform or OpenTofu, but for PATH. It leads only to loopback and local files.
	Env []string

	moto   *exec.Cmd
	front  *httptest.Server
	mutex  sync.Mutex
	writes []string
}

// Start starts moto, with an empty Bucket. It keeps its files in home, which must exist.
func Start(home string) (*Account, error) {
	tools, found := testtools.Find("aws")
	if !found {
		return nil, ErrMissing
	}
	env, err := environment(home, tools)
	if err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().(*net.TCPAddr)
	_ = free.Close()
	a := &Account{
		moto: exec.Command(filepath.Join(tools, "bin", "moto_server"), "-H", "127.0.0.1", "-p", strconv.Itoa(address.Port)),
	}
	a.moto.Env = env
	if err := a.moto.Start(); err != nil {
		return nil, err
	}
	moto := &url.URL{Scheme: "http", Host: address.String()}
	a.front = httptest.NewServer(a.watch(httputil.NewSingleHostReverseProxy(moto)))
	a.Env = slices.Concat(env, []string{
		"AWS_ENDPOINT_URL=" + a.front.URL, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=made-up", "AWS_SECRET_ACCESS_KEY=made-up",
	})
	if err := createBucket(moto); err != nil {
		a.Stop()
		return nil, err
	}
	return a, nil
}

// environment has a mirror that gives the one provider to both programs.
func environment(home, tools string) ([]string, error) {
	plugins, mirror := filepath.Join(tools, "plugins", lockfile.TerraformHost), filepath.Join(home, "providers")
	packages, _ := filepath.Glob(filepath.Join(plugins, "hashicorp", "aws", "*", "*"))
	if len(packages) == 0 {
		return nil, ErrMissing
	}
	for _, host := range []string{lockfile.TerraformHost, lockfile.OpenTofuHost} {
		// A mirror follows links only at the level of a package.
		link := filepath.Join(mirror, host, strings.TrimPrefix(packages[0], plugins))
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(packages[0], link)); err != nil {
			return nil, err
		}
	}
	return conformance.Environment(home, mirror)
}

// createBucket also waits for moto to listen.
func createBucket(moto *url.URL) error {
	request, err := http.NewRequest(http.MethodPut, moto.JoinPath(Bucket).String(), nil)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		response, err := http.DefaultClient.Do(request)
		if err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return nil
			}
			return fmt.Errorf("moto did not create the bucket: %s", response.Status)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("moto did not start: %w", err)
		}
	}
}

// Stop ends moto, and the account with it.
func (a *Account) Stop() {
	_ = a.moto.Process.Kill()
	_ = a.moto.Wait()
	a.front.Close()
}

// watch notes each request that does more than read.
func (a *Account) watch(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		// S3 goes by the method. Other services post everything, and name the operation in a header or a form.
		operation := r.Method + " " + r.URL.Path
		if _, target, found := strings.Cut(r.Header.Get("X-Amz-Target"), "."); found {
			operation = target
		} else if form, _ := url.ParseQuery(string(body)); r.URL.Path == "/" && form.Has("Action") {
			operation = form.Get("Action")
		}
		reads := false
		for _, verb := range []string{"GET ", "HEAD ", "Get", "List", "Describe"} {
			reads = reads || strings.HasPrefix(operation, verb)
		}
		if !reads {
			a.mutex.Lock()
			a.writes = append(a.writes, operation)
			a.mutex.Unlock()
		}
		next.ServeHTTP(w, r)
	})
}

// Writes returns the requests since the last call that wrote or locked anything, such as "PUT /states/app" or "CreateRole".
func (a *Account) Writes() []string {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	writes := a.writes
	a.writes = nil
	return writes
}

// WriteRoot writes main.tf in dir. name, in lower case, is the key of its state and tells its resources from other roots'.
// Once it is applied, -var generation=2 gives it pending changes: two updates, a replacement and a new instance.
// Its backend locks with a file, which takes OpenTofu 1.10.
func (a *Account) WriteRoot(dir, name string) error {
	text := strings.NewReplacer("NAME", name, "BUCKET", Bucket, "ENDPOINT", a.front.URL).Replace(root)
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "main.tf"), []byte(text), 0o644))
}

const root = `terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
  backend "s3" {
    bucket         = "BUCKET"
    key            = "NAME"
    use_path_style = true
    use_lockfile   = true
    endpoints      = { s3 = "ENDPOINT", sts = "ENDPOINT", iam = "ENDPOINT" }
  }
}

provider "aws" {
  skip_metadata_api_check = true
  default_tags {
    tags = { root = "NAME" }
  }
}

variable "generation" {
  type    = number
  default = 1
}

data "aws_caller_identity" "this" {}

data "aws_iam_policy_document" "trust" {
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "AWS"
      identifiers = ["arn:aws:iam::${data.aws_caller_identity.this.account_id}:root"]
    }
  }
}

resource "aws_vpc" "this" { cidr_block = "10.0.0.0/16" }

resource "aws_subnet" "each" {
  count      = 3 + var.generation
  vpc_id     = aws_vpc.this.id
  cidr_block = cidrsubnet(aws_vpc.this.cidr_block, 8, count.index)
}

resource "aws_security_group" "web" {
  name   = "NAME"
  vpc_id = aws_vpc.this.id
  dynamic "ingress" {
    for_each = [80, 443 * var.generation]
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = [aws_vpc.this.cidr_block]
    }
  }
}

resource "aws_iam_role" "app" {
  name               = "NAME"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}

resource "aws_iam_policy" "read" {
  name = "NAME"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "ssm:GetParameter", Resource = aws_ssm_parameter.token.arn }]
  })
}

resource "aws_iam_role_policy_attachment" "read" {
  role       = aws_iam_role.app.name
  policy_arn = aws_iam_policy.read.arn
}

resource "aws_ssm_parameter" "token" {
  name  = "/NAME/token"
  type  = "SecureString"
  value = "SECRET-${var.generation}"
}

resource "aws_cloudwatch_log_group" "app" { name = "NAME-${var.generation}" }

resource "aws_cloudwatch_log_group" "audit" { name = "NAME-audit" }

output "network" { value = aws_vpc.this.id }
`
