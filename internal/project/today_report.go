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

// TodayJSON is the program and the version, with null for what is not known.
type TodayJSON struct {
	Program *Program `json:"program"`
	Version *string  `json:"version"`
}

// JSON is what reports say of t.
func (t Today) JSON() (report TodayJSON) {
	if t.Program != "" {
		report.Program = &t.Program
	}
	if !t.Version.IsZero() {
		report.Version = new(t.Version.String())
	}
	return report
}

// MarshalJSON leaves the evidence out.
func (t Today) MarshalJSON() ([]byte, error) { return json.Marshal(t.JSON()) }
