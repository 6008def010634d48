package release

// First is the oldest OpenTofu release.
var First = Version{Major: 1, Minor: 6}

// The releases on either side of a change that several packages act on.
const (
	// Encrypts is the releases that can encrypt state and plans.
	Encrypts Spec = "1.7+"
	// ReadsTofuFiles is the releases that read .tofu files, in place of .tf files of the same name.
	ReadsTofuFiles Spec = "1.8+"
	// ShowTranslatesProviders is the releases whose show reads a provider of Terraform's registry in
	// state as one of OpenTofu's.
	ShowTranslatesProviders Spec = "1.6-1.9"
	// ParsesEphemeralChecks is the releases that can read, and that write, the result of an ephemeral
	// block's condition in state.
	ParsesEphemeralChecks Spec = "1.11+"
	// IgnoresTerraformVersion is the releases that ignore required_version in .tf files.
	IgnoresTerraformVersion Spec = "1.12+"
	// Forgets is the releases that honour destroy = false and skip_destroy in the state.
	Forgets Spec = "1.12+"
	// Unmeasured is the minor versions that are newer than the rules.
	Unmeasured Spec = "1.14+"
)

// ByMinorVersion splits sorted versions into the stable releases of each minor version.
func ByMinorVersion(versions []Version) [][]Version {
	var minors [][]Version
	for _, v := range versions {
		switch last := len(minors) - 1; {
		case !v.Stable():
		case last >= 0 && minors[last][0].nextMinorVersion() == v.nextMinorVersion():
			minors[last] = append(minors[last], v)
		default:
			minors = append(minors, []Version{v})
		}
	}
	return minors
}
