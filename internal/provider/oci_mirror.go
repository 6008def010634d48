package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tofuw/internal/download"
)

// repository is a provider's place in an OCI mirror.
type repository struct {
	*inquiry
	host, name string
}

func (q *inquiry) repositoryIn(template string) (repository, error) {
	expr, faults := hclsyntax.ParseTemplate([]byte(template), "", hcl.InitialPos)
	if !faults.HasErrors() {
		value, faults := expr.Value(&hcl.EvalContext{Variables: map[string]cty.Value{
			"hostname": cty.StringVal(q.Host), "namespace": cty.StringVal(q.Namespace), "type": cty.StringVal(q.Type),
		}})
		if !faults.HasErrors() && value.Type() == cty.String && !value.IsNull() {
			if host, name, found := strings.Cut(value.AsString(), "/"); found {
				return repository{q, host, name}, nil
			}
		}
	}
	return repository{}, errors.New("the repository_template of an oci_mirror gives no repository")
}

func (r repository) url(path string) *url.URL {
	return &url.URL{Scheme: "https", Host: r.host, Path: "/v2/" + r.name + "/" + path}
}

// get asks without credentials first, since only a refusal says which kind the registry wants.
func (r repository) get(at *url.URL, into any) (download.Document, error) {
	request := download.Request{
		URL: at, Accept: "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, application/json",
	}
	document, err := r.send(request)
	if document.Status == http.StatusUnauthorized && download.SameOrigin(document.URL, at) {
		err = r.authorise(&request, document.Header.Get("WWW-Authenticate"))
		if err == nil {
			document, err = r.send(request)
		}
	}
	return document, decode(document, err, into)
}

func (r repository) authorise(request *download.Request, challenge string) (err error) {
	key := fmt.Sprintf("%p %s/%s", r.Config, r.host, r.name)
	granted, err := r.grants.once(key, func() (download.Request, error) {
		login, err := r.Config.Login(r.ctx, r.host+"/"+r.name)
		grant := download.Request{Token: login.AccessToken}
		if login.Username != "" {
			grant.Login = url.UserPassword(login.Username, login.Password)
		}
		if err != nil || grant.Token != "" || !strings.HasPrefix(strings.ToLower(challenge), "bearer ") {
			return grant, err
		}
		given := map[string]string{}
		for _, match := range regexp.MustCompile(`(\w+)="([^"]*)"`).FindAllStringSubmatch(challenge, -1) {
			given[match[1]] = match[2]
		}
		grant.URL, err = url.Parse(given["realm"])
		if err != nil || grant.URL.Scheme != "https" {
			return grant, errors.New(r.host + " names no https service to log in at")
		}
		query := grant.URL.Query()
		query.Set("service", given["service"])
		query.Set("scope", "repository:"+r.name+":pull")
		grant.URL.RawQuery = query.Encode()
		var tokens struct {
			Token       string
			AccessToken string `json:"access_token"`
		}
		document, err := r.send(grant)
		err = required(decode(document, err, &tokens), "logging in")
		return download.Request{Token: cmp.Or(tokens.AccessToken, tokens.Token)}, err
	})
	request.Token, request.Login = granted.Token, granted.Login
	return err
}

func (q *inquiry) ociVersions(template string) (a answer, err error) {
	r, err := q.repositoryIn(template)
	if err != nil {
		return a, err
	}
	const maxPages = 100
	at := r.url("tags/list")
	a.Versions = map[string]bool{}
	for range maxPages {
		var page struct{ Tags []string }
		document, err := r.get(at, &page)
		for _, tag := range page.Tags {
			a.Versions[strings.ReplaceAll(tag, "_", "+")] = true // A tag cannot hold a plus.
		}
		next, _, more := strings.Cut(strings.TrimPrefix(document.Header.Get("Link"), "<"), ">")
		if err != nil || !more {
			return a, err
		}
		at, err = document.URL.Parse(next)
		if err != nil {
			return a, garbled(document)
		}
	}
	return a, fmt.Errorf("%s: more than %d pages of tags", r.host, maxPages)
}

func (q *inquiry) ociPackage(template string, v versions.Version) (answer, error) {
	r, err := q.repositoryIn(template)
	if err != nil {
		return answer{}, err
	}
	var index struct {
		ArtifactType string
		Manifests    []struct {
			ArtifactType, Digest string
			Platform             struct{ OS, Architecture string }
		}
	}
	missing := "the oci_mirror's manifest for " + v.String()
	document, err := r.get(r.url("manifests/"+strings.ReplaceAll(v.String(), "+", "_")), &index)
	if err != nil {
		return answer{}, required(err, missing)
	} else if index.ArtifactType != "application/vnd.opentofu.provider" {
		return answer{}, garbled(document)
	}
	for _, target := range index.Manifests {
		if target.ArtifactType != "application/vnd.opentofu.provider-target" ||
			target.Platform.OS != q.platform.OS || target.Platform.Architecture != q.platform.Arch {
			continue
		}
		var manifest struct {
			Layers []struct{ MediaType, Digest string }
		}
		if _, err := r.get(r.url("manifests/"+target.Digest), &manifest); err != nil {
			return answer{}, required(err, missing)
		}
		for _, layer := range manifest.Layers {
			if sum, found := strings.CutPrefix(layer.Digest, "sha256:"); found && layer.MediaType == "archive/zip" {
				return answer{Exists: true, Hashes: starts([]string{"zh:" + sum})}, nil
			}
		}
		return answer{}, garbled(document)
	}
	return answer{}, nil
}
