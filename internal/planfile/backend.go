package planfile

import (
	"encoding/binary"
	"encoding/json"

	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// Backend returns the type and the settings of the backend that the plan was made with. apply uses that one, whatever init has set up since.
// The type is empty if the plan does not say.
func (p Plan) Backend() (kind string, settings map[string]json.RawMessage) {
	const fieldType, fieldSettings, fieldPacked = 1, 2, 1
	packed := textField(textField([]byte(p.backend), fieldSettings), fieldPacked)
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
	return string(textField([]byte(p.backend), fieldType)), settings
}

// textField finds a field in a protobuf message that holds only strings and other messages.
func textField(message []byte, number byte) []byte {
	for len(message) > 1 {
		size, n := binary.Uvarint(message[1:])
		if n <= 0 || size > uint64(len(message)-1-n) {
			break
		}
		tag, rest := message[0], message[1+n:]
		if tag>>3 == number {
			return rest[:size]
		}
		message = rest[size:]
	}
	return nil
}
