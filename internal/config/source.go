package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/opentofu/svchost"

	"tofuw/internal/redact"
)

const (
	openTofuRegistry  = "registry.opentofu.org"
	terraformRegistry = "registry.terraform.io"
)

// hiddenSubdir starts the digest that stands for a subdirectory in a source's ID. No real one has a question mark.
const hiddenSubdir = "?"

// sourceID is the same for two module sources exactly when OpenTofu takes them for the same. For a relative path it is
// that path. For anything else it is a digest of the package, whose address may hold a password or a token, and then
// // and the subdirectory, if there is one.
func sourceID(text string) Pattern {
	switch {
	case text == "":
		return ""
	case IsLocalSource(text):
		return asPath(Pattern("./" + path.Clean(strings.ReplaceAll(text, `\`, "/"))))
	}
	source := ParseSource(text)
	id := Pattern(source.ID())
	switch {
	case source.Subdir == "":
		return id
	case len(source.Subdir) > maxPath || !redact.IsClean(source.String()): // The // may be in a password.
		return id + "//" + hiddenSubdir + Pattern(digestOf(source.Subdir))
	}
	return id + "//" + Pattern(source.Subdir)
}

func digestOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Source is a remote module's source.
type Source struct {
	// Package is what gets downloaded, spelled as OpenTofu does in modules.json. It may hold credentials.
	Package string
	// Subdir is the module's directory in the package.
	Subdir   string
	Registry bool
}

// ID is a digest of the package's address.
func (s Source) ID() string { return digestOf(s.Package) }

// String spells the source as OpenTofu does in modules.json.
func (s Source) String() string {
	if s.Subdir == "" {
		return s.Package
	}
	address, query, hasQuery := strings.Cut(s.Package, "?")
	address += "//" + s.Subdir
	if hasQuery {
		address += "?" + query
	}
	return address
}

// Public is the package's address without its secrets.
func (s Source) Public() string {
	if whole := s.String(); !redact.IsClean(whole) {
		return redact.Address(whole)
	}
	return redact.Address(s.Package)
}

// SplitSource takes GETTER::SCHEME://LOCATION//SUBDIR?QUERY apart. Each part but the location may be left out.
func SplitSource(text string) (getter, scheme, location, subdir, query string) {
	address, subdir := cutSubdir(text)
	getter, address = cutGetter(address)
	location, query, _ = strings.Cut(address, "?")
	if before, after, isURL := strings.Cut(location, "://"); isURL {
		scheme, location = before, after
	}
	return getter, scheme, location, subdir, query
}

// cutSubdir takes out what lies between the query and the first // that is not the scheme's.
func cutSubdir(text string) (address, subdir string) {
	head, _, _ := strings.Cut(text, "?")
	query := text[len(head):]
	location := head
	if _, after, isURL := strings.Cut(head, "://"); isURL {
		location = after
	}
	scheme := head[:len(head)-len(location)]
	location, subdir, _ = strings.Cut(location, "//")
	return scheme + location + query, subdir
}

func cutGetter(text string) (getter, address string) {
	if before, after, _ := strings.Cut(text, "::"); after != "" && consistsOf(before, "") {
		return before, after
	}
	return "", text
}

// ParseSource reads a remote source as OpenTofu does, and expands its short forms.
// One that OpenTofu refuses is left as it is, so that fetching it fails as init will.
func ParseSource(text string) Source {
	address, subdir := cutSubdir(text)
	if subdir != "" {
		subdir = path.Clean(subdir)
	}
	if registry := registryAddress(address); registry != "" {
		return Source{Package: registry, Subdir: subdir, Registry: true}
	}
	getter, location := cutGetter(address)
	short, isShort := expandShorthand(location)
	if !isShort || strings.HasPrefix(subdir, "../") {
		return Source{Package: address, Subdir: subdir}
	}
	source := Source{Package: short.url, Subdir: path.Join(short.subdir, subdir)}
	if getter := cmp.Or(getter, short.getter); getter != "" {
		source.Package = getter + "::" + source.Package
	}
	return source
}

// consistsOf reports whether text is made of one or more ASCII letters, digits and the other characters.
func consistsOf(text, others string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') && !strings.ContainsRune(others, r)
	})
}

// registryAddress returns HOST/NAMESPACE/NAME/SYSTEM, or "" if address is not a registry's.
func registryAddress(address string) string {
	host, parts := openTofuRegistry, strings.Split(address, "/")
	if len(parts) == 4 {
		host = svchost.ForDisplay(parts[0])
		if !svchost.IsValid(parts[0]) || !strings.Contains(host, ".") || host == "github.com" || host == "bitbucket.org" {
			return ""
		}
		parts = parts[1:]
	}
	isName := func(text, others string) bool {
		const longest = 64
		return len(text) <= longest && consistsOf(text, others) && strings.Trim(text, others) == text
	}
	if len(parts) != 3 || !isName(parts[0], "-_") || !isName(parts[1], "-_") {
		return ""
	}
	if system := parts[2]; !isName(system, "") || system != strings.ToLower(system) {
		return ""
	}
	return host + "/" + strings.Join(parts, "/")
}

// shorthand is what an address with no scheme stands for.
type shorthand struct {
	// getter is the way of fetching that it implies, and subdir a directory in the package that it names.
	getter, url, subdir string
}

// expandShorthand tries the short forms in OpenTofu's order. The first that fits decides, even if it then fails.
func expandShorthand(address string) (short shorthand, ok bool) {
	if filepath.VolumeName(address) != "" && filepath.IsAbs(address) {
		return shorthand{url: "file://" + filepath.ToSlash(address)}, true
	}
	if parsed, err := url.Parse(address); err == nil && parsed.Scheme != "" {
		return short, false
	}
	server, repository, _ := strings.Cut(address, ":")
	switch {
	case strings.HasPrefix(address, "github.com/"):
		return onGitHub(address)
	case strings.HasPrefix(server, "git@") && server != "git@" && repository != "":
		return overSSH(server[len("git@"):], repository)
	case strings.HasPrefix(address, "bitbucket.org/"):
		// OpenTofu asks the host which kind of repository it is. Today they are all git.
		return gitOverHTTPS(address)
	case strings.Contains(address, ".googleapis.com/"):
		parts := strings.Split(address, "/")
		short, ok = overHTTPS("gcs", "www.googleapis.com/storage/"+strings.Join(parts[2:], "/"))
		return short, ok && len(parts) >= 5
	case strings.Contains(address, ".amazonaws.com/"):
		return inS3(address)
	}
	return shorthand{url: "file://" + address}, filepath.IsAbs(address)
}

func overHTTPS(getter, location string) (shorthand, bool) {
	parsed, err := url.Parse("https://" + location)
	if err != nil {
		return shorthand{}, false
	}
	return shorthand{getter: getter, url: parsed.String()}, true
}

func gitOverHTTPS(location string) (shorthand, bool) {
	parsed, err := url.Parse("https://" + location)
	if err != nil {
		return shorthand{}, false
	}
	parsed.Path = strings.TrimSuffix(parsed.Path, ".git") + ".git"
	return shorthand{getter: "git", url: parsed.String()}, true
}

// onGitHub takes whatever follows the owner and the repository for a subdirectory.
func onGitHub(address string) (shorthand, bool) {
	location, query, _ := strings.Cut(address, "?")
	parts := strings.Split(location, "/")
	if len(parts) < 3 {
		return shorthand{}, false
	}
	short, ok := gitOverHTTPS(strings.Join(parts[:3], "/"))
	if query != "" {
		short.url += "?" + query
	}
	// OpenTofu percent-encodes it twice, so a name with a space in it is found only after a //.
	inner := url.URL{Path: "/" + strings.Join(parts[3:], "/")}
	short.subdir = strings.ReplaceAll(inner.EscapedPath()[1:], "%", "%25")
	return short, ok
}

func overSSH(host, repository string) (shorthand, bool) {
	repository, query, _ := strings.Cut(strings.TrimPrefix(repository, "/"), "?")
	values, err := url.ParseQuery(query)
	ssh := url.URL{Scheme: "ssh", User: url.User("git"), Host: host, Path: repository, RawQuery: values.Encode()}
	return shorthand{getter: "git", url: ssh.String()}, err == nil
}

// inS3 moves a bucket from the host to the path.
func inS3(address string) (shorthand, bool) {
	host, key, _ := strings.Cut(address, "/")
	labels := strings.Split(host, ".")
	switch {
	case len(labels) == 3:
		return overHTTPS("s3", labels[0]+".amazonaws.com/"+key)
	case len(labels) == 4:
		return overHTTPS("s3", labels[1]+".amazonaws.com/"+labels[0]+"/"+key)
	case len(labels) == 5 && labels[1] == "s3":
		return overHTTPS("s3", "s3."+labels[2]+".amazonaws.com/"+labels[0]+"/"+key)
	}
	return shorthand{}, false
}
