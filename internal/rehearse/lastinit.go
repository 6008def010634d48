package rehearse

import (
	"encoding/json"
	"errors"
	"maps"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tofuw/internal/config"
	"tofuw/internal/rehearse/sandbox"
)

// savedInit is the backend settings that the last init saved in the data directory.
type savedInit config.LastInit

// has reports whether the last init saved exactly these settings.
func (r savedInit) has(kind string, s settings) bool {
	for name := range s {
		if s[name] == nil || !sameValue(s[name], r.Config[name]) {
			return false
		}
	}
	for name, value := range r.Config {
		if plainValue(value) != "" && s[name] == nil {
			return false
		}
	}
	return r.Type == kind
}

var errBackendChanged = errors.New("the backend block has changed since the last init, " +
	"so tofuw cannot tell which state to use; " +
	"run init, or give the settings with -backend-config")

// givenBy works out which of the saved settings came from -backend-config, and not from the block.
// It fails if the block has gained a setting since the last init.
func (r savedInit) givenBy(block settings) (settings, error) {
	given := settings{}
	for name, value := range block {
		if saved, known := r.Config[name]; known && plainValue(saved) == "" && plainValue(value) != "" {
			return nil, errBackendChanged
		}
	}
	for name, saved := range r.Config {
		switch value, inBlock := block[name]; {
		case plainValue(saved) == "", inBlock && sameValue(value, saved):
		case inBlock && value == nil && !sandbox.CreatesState(r.Type):
			// Each program evaluates the expression itself, since they may disagree.
			// But on a backend where a wrong key would create state, the saved value is used.
		default:
			given[name] = saved
		}
	}
	return given, nil
}

// confirmedBy checks givenBy's guess. A saved setting that the block lacks or contradicts came from a flag
// only if the block has not changed since the last init. now is what a fresh init of today's block has saved.
// Each init saves a hash of its block, so comparing the two shows a change.
func (r savedInit) confirmedBy(now config.LastInit, block, given settings) error {
	if now.Hash == r.Hash {
		return nil
	}
	// The hash covers every argument that the program knows, set or not.
	// So different hashes prove a change only if both inits knew the same arguments.
	sameArguments := maps.EqualFunc(r.Config, now.Config, func(_, _ json.RawMessage) bool { return true })
	if len(given) > 0 && (sameArguments || r.hashOf(block) != r.Hash) {
		return errBackendChanged
	}
	for name, value := range block {
		if value == nil && !sameValue(r.Config[name], now.Config[name]) {
			return errBackendChanged
		}
	}
	return nil
}

// hashOf works out the hash that the program of the last init would give a block. That init saved every argument that
// it knew, and the saved values show their types. If a type is guessed wrongly, as a map's is, the hash does not match.
// That is safe: the root is then reported as unchecked.
func (r savedInit) hashOf(block settings) uint64 {
	arguments := map[string]cty.Value{}
	for name, saved := range r.Config {
		value, inBlock := block[name]
		if inBlock && (value == nil || sameValue(value, saved)) || !inBlock && plainValue(saved) == "" {
			value = saved
		}
		argument := ctyjson.SimpleJSONValue{Value: cty.NullVal(cty.DynamicPseudoType)}
		_ = json.Unmarshal(value, &argument) // A setting that came only from a flag stays null.
		arguments[name] = argument.Value
	}
	withLists, _ := cty.Transform(cty.ObjectVal(arguments), func(_ cty.Path, value cty.Value) (cty.Value, error) {
		switch {
		case !value.Type().IsTupleType():
		case value.LengthInt() == 0:
			value = cty.ListValEmpty(cty.String)
		case cty.CanListVal(value.AsValueSlice()):
			value = cty.ListVal(value.AsValueSlice())
		}
		return value, nil
	})
	return uint64(cty.TupleVal([]cty.Value{cty.StringVal(r.Type), withLists}).Hash())
}
