package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// Commands is what a sweep plays on a case: each command that the gate can stop, and each flag that changes how far one gets.
// The files and addresses that they name are laid out by Sweeper.
var Commands = []string{
	"init", "init -backend=false", "init -get=false", "get", "validate", "validate -no-tests",
	"plan", "plan -destroy", "plan -refresh-only", "plan -target=terraform_data.swept",
	"apply -auto-approve", "apply swept.plan", "destroy -auto-approve", "refresh", "import terraform_data.imported id",
	"test", "test -filter=none.tftest.hcl", "console", "graph", "show", "show swept.plan", "show swept.tfstate",
	"providers", "providers lock -fs-mirror=providers", "taint terraform_data.swept", "untaint terraform_data.tainted",
	"state list", "state show terraform_data.swept",
	"state mv terraform_data.swept terraform_data.moved", "state rm terraform_data.swept",
	"state push -force swept.tfstate", "state replace-provider -auto-approve example/old example/new",
	"workspace list", "workspace new swept", "workspace select default",
}

const (
	sweptResources = `[
  {"mode": "managed", "type": "terraform_data", "name": "swept", "provider": "provider[\"terraform.io/builtin/terraform\"]",
   "instances": [{"schema_version": 0, "attributes": {"id": "1"}}]},
  {"mode": "managed", "type": "terraform_data", "name": "tainted", "provider": "provider[\"terraform.io/builtin/terraform\"]",
   "instances": [{"status": "tainted", "schema_version": 0, "attributes": {"id": "2"}}]}
]`
	// importTarget is added only for import, since some cases are about a directory that has no such file.
	importTarget = `resource "terraform_data" "imported" {}`
)

// Sweeper plays any of Commands on a case, in a directory where only the case's construct can make it fail:
// one that is initialised, and has the state, the saved plan and the addresses that the commands name.
type Sweeper struct {
	Player
	// others initialise what Player itself refuses to, as a colleague's release would have.
	others []Player
	record Record
	plan   []byte
}

// NewSweeper proves on a plain configuration that every command succeeds in such a directory.
func NewSweeper(player Player, others []Player, record Record) (*Sweeper, error) {
	s := &Sweeper{Player: player, others: others, record: record}
	control := Case{
		Name: "the control", Files: []txtar.File{{Name: "main.tf", Data: []byte(`resource "terraform_data" "a" {}`)}},
	}
	err := s.prepared(control, func(dir string) error {
		_, _, planErr := s.run(control, dir, []string{"plan", "-out=swept.plan"})
		var err error
		s.plan, err = os.ReadFile(filepath.Join(dir, "swept.plan"))
		return errors.Join(planErr, err)
	})
	if err != nil {
		return nil, err
	}
	outcomes, err := s.Sweep(control, Commands)
	for command, refusal := range outcomes {
		if refusal != "" {
			err = errors.Join(err, fmt.Errorf("%s fails on a plain configuration on %s: %s", command, s.Binary, refusal))
		}
	}
	return s, err
}

// Sweep plays each command in a copy of one prepared directory.
func (s *Sweeper) Sweep(c Case, commands []string) (Outcomes, error) {
	if slices.ContainsFunc(c.Files, func(file txtar.File) bool { return bytes.Contains(file.Data, []byte(`"s3"`)) }) {
		bucket := httptest.NewServer(http.HandlerFunc(emptyBucket))
		defer bucket.Close()
		c = c.servedBy(bucket.URL)
	}
	outcomes := Outcomes{}
	return outcomes, s.prepared(c, func(prepared string) error {
		for i, command := range commands {
			dir := fmt.Sprint(prepared, i)
			if err := os.CopyFS(dir, os.DirFS(prepared)); err != nil {
				return err
			}
			if strings.HasPrefix(command, "import ") {
				if err := os.WriteFile(filepath.Join(dir, "imported.tf"), []byte(importTarget), 0o644); err != nil {
					return err
				}
			}
			output, failed, err := s.run(c, dir, strings.Fields(command))
			if err != nil {
				return err
			}
			outcomes[command] = ""
			if failed {
				outcomes[command] = s.refusal(c, output)
			}
		}
		return nil
	})
}

// emptyBucket is as much of S3 as it takes to initialise the backend.
func emptyBucket(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Query().Has("list-type"):
		_, _ = io.WriteString(w, "<ListBucketResult/>")
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, "<Error><Code>NoSuchKey</Code></Error>")
	}
}

// servedBy points a case at a running service in place of the closed port.
func (c Case) servedBy(url string) Case {
	c.Files, c.AcceptedIf = slices.Clone(c.Files), ""
	for i, file := range c.Files {
		c.Files[i].Data = bytes.ReplaceAll(file.Data, []byte(`http://127.0.0.1:1"`), []byte(url+`"`))
	}
	return c
}

// refusal prefers the error that the case is known for, which need not be the first.
func (s *Sweeper) refusal(c Case, output string) string {
	if known, _ := s.record.Of(c.Name).Nearest(s.Binary); known.Error != "" && strings.Contains(output, known.Error) {
		return AsRecorded
	}
	return firstError(output)
}

func (s *Sweeper) prepared(c Case, use func(dir string) error) error {
	top, err := os.MkdirTemp("", "sweep")
	if err != nil {
		return err
	}
	defer os.RemoveAll(top)
	dir := filepath.Join(top, "case")
	state, err := sweptState(c)
	if err != nil {
		return err
	}
	if err := errors.Join(c.Write(dir), os.Symlink(s.Providers, filepath.Join(dir, "providers"))); err != nil {
		return err
	}
	if err := s.initialise(c, dir); err != nil {
		return err
	}
	for name, data := range map[string][]byte{"terraform.tfstate": state, "swept.tfstate": state, "swept.plan": s.plan} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
			return err
		}
	}
	return use(dir)
}

// initialise runs init on the first binary that is known to get through it.
// Failing that, a refused init still installs local modules.
func (s *Sweeper) initialise(c Case, dir string) error {
	results, players := s.record.Of(c.Name), append([]Player{s.Player}, s.others...)
	first := slices.IndexFunc(players, func(p Player) bool {
		result, _ := results.Nearest(p.Binary)
		return result.Step != "init" && c.AcceptedIf == ""
	})
	_, _, err := players[max(first, 0)].run(c, dir, []string{"init"})
	return err
}

// sweptState adds the resources that the commands name to the case's own state, if it has one.
func sweptState(c Case) ([]byte, error) {
	state := struct {
		Version   int               `json:"version"`
		Serial    int               `json:"serial"`
		Lineage   string            `json:"lineage"`
		Resources []json.RawMessage `json:"resources"`
	}{Version: 4, Serial: 1, Lineage: "00000000-0000-0000-0000-000000000001"}
	var added []json.RawMessage
	err := json.Unmarshal([]byte(sweptResources), &added)
	if i := slices.IndexFunc(c.Files, func(file txtar.File) bool { return file.Name == "terraform.tfstate" }); i >= 0 {
		err = errors.Join(err, json.Unmarshal(c.Files[i].Data, &state))
	}
	state.Resources = append(state.Resources, added...)
	data, marshalErr := json.Marshal(state)
	return data, errors.Join(err, marshalErr)
}
