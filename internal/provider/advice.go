package provider

import (
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"

	"tofuw/internal/cliconfig"
	"tofuw/lockfile"
)

// where names methods without their secrets, by default all that serve the provider.
func (q *inquiry) where(methods ...cliconfig.Method) string {
	if len(methods) == 0 {
		methods = q.sources
	}
	var places []string
	for _, m := range methods {
		switch {
		case m.Kind == cliconfig.Direct:
			places = append(places, "at "+q.Host)
		case m.Kind != cliconfig.FilesystemMirror:
			places = append(places, "at the "+string(m.Kind)+" of "+m.NamedAt.String())
		case !m.Implied || !q.asksRegistry() || len(methods) == 1:
			places = append(places, "in "+m.Location)
		}
	}
	return strings.Join(places, " or ")
}

func (q *inquiry) asksRegistry() bool {
	return slices.ContainsFunc(q.sources, func(m cliconfig.Method) bool { return m.Kind == cliconfig.Direct })
}

func (q *inquiry) missing() Outcome {
	subject := q.Source() + " " + q.where()
	switch {
	case len(q.sources) == 0:
		return refusal(Missing, q.Source()+", since no method of provider_installation serves it",
			"Have one include "+q.path()+". A pattern with "+lockfile.TerraformHost+
				" does not cover "+lockfile.OpenTofuHost+", and oci_mirror needs 1.10.")
	case !q.asksRegistry():
		return refusal(Missing, subject, "Add "+q.path()+" to the mirror, for example with tofu providers mirror.")
	case q.Implied:
		return refusal(Missing, subject,
			"A provider with no source is taken to be HashiCorp's. Give its source in required_providers, in each module that uses it.")
	case q.anonymous && q.Host != lockfile.OpenTofuHost && q.Host != lockfile.TerraformHost:
		return refusal(Missing, subject,
			"Check its source. No credentials are set for "+q.Host+", and a registry may hide a private provider.")
	}
	return refusal(Missing, subject, "Check its source.", q.terraformsHost())
}

// nearest names the versions on either side of one that is not available, and then says how to move.
func (q *inquiry) nearest(v versions.Version, how string) string {
	others := slices.DeleteFunc(slices.Clone(q.runnable), v.Same)
	others.Sort()
	if stable := slices.Clone(others).Filter(versions.Released); len(stable) > 0 {
		others = stable
	}
	i, _ := slices.BinarySearchFunc(others, v, func(other, v versions.Version) int {
		if other.LessThan(v) {
			return -1
		}
		return 1
	})
	switch near := others[max(i-1, 0):min(i+1, len(others))]; len(near) {
	case 0:
		return "No other version is there for " + q.platform.String() + "."
	case 1:
		return "The nearest version there is " + near[0].String() + ". " + how
	default:
		return "The nearest versions there are " + near[0].String() + " and " + near[1].String() + ". " + how
	}
}

// relock is the advice for when the hashes differ.
// The command ignores the CLI configuration's mirrors, so it has to be told of one.
func (q *inquiry) relock(m cliconfig.Method) string {
	command := "tofu providers lock "
	switch m.Kind {
	case cliconfig.OCIMirror:
		return "Find out why. If you trust that package, delete the hashes from the lock file's entry, and run tofu init."
	case cliconfig.FilesystemMirror:
		command += "-fs-mirror=DIRECTORY "
	case cliconfig.NetworkMirror:
		command += "-net-mirror=URL "
	}
	return "Find out why. If you trust that package, run " + command + q.Source() + ", which adds its hashes."
}

// terraformsHost advises Terraform's registry, for when the problem lies with OpenTofu's.
func (q *inquiry) terraformsHost() string {
	if q.Host != lockfile.OpenTofuHost || !q.asksRegistry() {
		return ""
	}
	return `To get it where Terraform does, write source = "` + lockfile.TerraformHost + "/" + q.Name() + `" in every module.`
}
