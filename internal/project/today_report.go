package project

import "encoding/json"

// Name is the program and its version, as in "Terraform 1.5.7".
func (t Today) Name() string {
	name := map[Program]string{Terraform: "Terraform", OpenTofu: "OpenTofu", "": "unknown"}[t.Program]
	if t.Version.IsZero() {
		return name
	}
	return name + " " + t.Version.String()
}

// String is Name with the evidence.
func (t Today) String() string {
	if t.Program == "" {
		return t.Name()
	}
	text := t.Name() + ", according to " + string(t.Evidence) + " (" + t.File + ")"
	if t.Moving() {
		text += "; its pin moves it to OpenTofu at the next init"
	}
	return text
}

// MarshalJSON gives the program and the version, with null for what is not known.
func (t Today) MarshalJSON() ([]byte, error) {
	var report struct {
		Program *Program `json:"program"`
		Version *string  `json:"version"`
	}
	if t.Program != "" {
		report.Program = &t.Program
	}
	if !t.Version.IsZero() {
		report.Version = new(t.Version.String())
	}
	return json.Marshal(report)
}
