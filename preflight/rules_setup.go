package preflight

// setupRules is about what lies around the module files: the lock file, state, pins and the data directory.
var setupRules []*Rule
