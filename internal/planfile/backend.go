package planfile

import (
	"encoding/json"

	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// Backend returns the type and the settings of the backend that the plan was made with.
// apply uses that one, whatever init has set up since.
// The type is empty if the plan does not say.
func (p Plan) Backend() (kind string, settings map[string]json.RawMessage) {
	const fieldType, fieldSettings, fieldPacked = 1, 2, 1
	packed := field(field([]byte(p.backend), fieldSettings).Bytes, fieldPacked).Bytes
	shape, err := msgpack.ImpliedType(packed)
	if err != nil {
		return "", nil
	}
	value, err := msgpack.Unmarshal(packed, shape)
	if err != nil {
		return "", nil
	}
	text, err := ctyjson.Marshal(value, shape)
	if err != nil || json.Unmarshal(text, &settings) != nil {
		return "", nil
	}
	return string(field([]byte(p.backend), fieldType).Bytes), settings
}
