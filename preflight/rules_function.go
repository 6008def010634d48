package preflight

import (
	"strings"

	"tofuw/internal/release"
)

// The rows for functions that no release of OpenTofu can call.
var (
	removedFunction = &Rule{ID: "function-removed", on: "call:{}", What: "the {} function", Stage: Validate,
		traits: lazy | tabled, edit: rewriteCollection,
		// list and map still exist, only to fail. They are not called while a list to expand is unknown.
		examine: func(c *cursor) answer { return found(true).uncertainIf(c.call.ExpandFinal) }}

	unknownFunction = &Rule{ID: "function-unknown", on: "call:*", What: "a function called {}",
		Accepts: release.Never, Stage: Validate, traits: lazy | forwarded,
		Fix: "Check the spelling. A provider's function is called as provider::NAME::FUNCTION.", match: callsUnknown}
)

// callsUnknown leaves alone a name with a namespace, which a provider or a library supplies, and one that has a row.
func callsUnknown(c *cursor) bool {
	name := c.match.Subject
	return !isInEveryRelease(name) && !strings.Contains(name, "::") && c.expression["call:"+name] == nil
}

// isInEveryRelease reports whether OpenTofu has had the function from the start. Later ones are in support.tsv.
func isInEveryRelease(function string) bool {
	switch function {
	case "abs", "abspath", "alltrue", "anytrue", "base64decode", "base64encode", "base64gzip", "base64sha256",
		"base64sha512", "basename", "bcrypt", "can", "ceil", "chomp", "chunklist", "cidrhost", "cidrnetmask",
		"cidrsubnet", "cidrsubnets", "coalesce", "coalescelist", "compact", "concat", "contains", "csvdecode",
		"dirname", "distinct", "element", "endswith", "file", "filebase64", "filebase64sha256",
		"filebase64sha512", "fileexists", "filemd5", "fileset", "filesha1", "filesha256", "filesha512", "flatten",
		"floor", "format", "formatdate", "formatlist", "indent", "index", "join", "jsondecode", "jsonencode",
		"keys", "length", "log", "lookup", "lower", "matchkeys", "max", "md5", "merge", "min", "nonsensitive",
		"one", "parseint", "pathexpand", "plantimestamp", "pow", "range", "regex", "regexall", "replace",
		"reverse", "rsadecrypt", "sensitive", "setintersection", "setproduct", "setsubtract", "setunion", "sha1",
		"sha256", "sha512", "signum", "slice", "sort", "split", "startswith", "strcontains", "strrev", "substr",
		"sum", "templatefile", "textdecodebase64", "textencodebase64", "timeadd", "timecmp", "timestamp", "title",
		"tobool", "tolist", "tomap", "tonumber", "toset", "tostring", "transpose", "trim", "trimprefix",
		"trimspace", "trimsuffix", "try", "upper", "urlencode", "uuid", "uuidv5", "values", "yamldecode",
		"yamlencode", "zipmap":
		return true
	}
	return false
}
