package sandbox

import (
	"encoding/json"
	"errors"
	"os"

	"tofuw/internal/safefile"
)

// Store leaves a value for another process of the run.
func Store[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return safefile.Write(path, text)
}

// Load reads what Store has left, if anything.
func Load[T any](path string) (value T, found bool, err error) {
	text, err := safefile.Read(path, maxInput)
	if errors.Is(err, os.ErrNotExist) {
		return value, false, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err == nil, err
}
