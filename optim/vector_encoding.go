package optim

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
)

// encodedVector is the serialized form of a [Vector]. The field name records the element type.
type encodedVector struct {
	Float32 []float32 `json:"float32,omitzero"`
	Float64 []float64 `json:"float64,omitzero"`
}

// MarshalJSON encodes v as {"float32":[…]} or {"float64":[…]}, with enough digits
// to restore every bit. JSON has no NaN or Inf, so those are errors.
func (v Vector) MarshalJSON() ([]byte, error) { return json.Marshal(encodedVector{v.data32, v.data64}) }

// UnmarshalJSON decodes the output of [Vector.MarshalJSON] into new memory.
func (v *Vector) UnmarshalJSON(data []byte) error {
	var encoded encodedVector
	if err := json.Unmarshal(data, &encoded); err != nil {
		return err
	}
	return v.setEncoded(encoded)
}

// GobEncode implements [gob.GobEncoder].
func (v Vector) GobEncode() ([]byte, error) {
	var buffer bytes.Buffer
	err := gob.NewEncoder(&buffer).Encode(encodedVector{v.data32, v.data64})
	return buffer.Bytes(), err
}

// GobDecode implements [gob.GobDecoder].
func (v *Vector) GobDecode(data []byte) error {
	var encoded encodedVector
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&encoded); err != nil {
		return err
	}
	return v.setEncoded(encoded)
}

func (v *Vector) setEncoded(encoded encodedVector) error {
	if encoded.Float32 != nil && encoded.Float64 != nil {
		return errors.New("an encoded vector has both float32 and float64 elements")
	}
	*v = Vector{encoded.Float32, encoded.Float64}
	return nil
}
