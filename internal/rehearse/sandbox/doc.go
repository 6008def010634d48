// Package sandbox fills the private folder of a rehearsal: with copies of the user's files,
// and with the providers and clones that its plans share.
package sandbox
