package checkpoint

import (
	"bytes"
	"encoding"
	"encoding/gob"
	"fmt"
	"reflect"
)

// EncodeValue returns the gob encoding of the value that pointer points to. It rejects a
// type with fields that gob would silently omit.
func EncodeValue(pointer any) ([]byte, error) {
	if err := checkPointer(pointer); err != nil {
		return nil, err
	}
	var buffer bytes.Buffer
	err := gob.NewEncoder(&buffer).Encode(pointer)
	return buffer.Bytes(), err
}

// DecodeValue is the inverse of EncodeValue, and returns the function that reverts its assignment.
// It changes nothing if it returns an error.
func DecodeValue(data []byte, pointer any) (revert func(), err error) {
	if err := checkPointer(pointer); err != nil {
		return nil, err
	}
	// Gob omits zero fields, so it must decode into a zero value, not into the current one.
	target := reflect.ValueOf(pointer).Elem()
	decoded, previous := reflect.New(target.Type()), reflect.New(target.Type()).Elem()
	if err := gob.NewDecoder(bytes.NewReader(data)).DecodeValue(decoded); err != nil {
		return nil, err
	}
	previous.Set(target)
	target.Set(decoded.Elem())
	return func() { target.Set(previous) }, nil
}

func checkPointer(pointer any) error {
	if v := reflect.ValueOf(pointer); v.Kind() != reflect.Pointer || v.IsNil() || v.Elem().Kind() == reflect.Pointer {
		return fmt.Errorf("expected a non-nil pointer to a value, got %T", pointer)
	}
	return checkFields(reflect.TypeOf(pointer), map[reflect.Type]bool{})
}

func checkFields(t reflect.Type, isVisited map[reflect.Type]bool) error {
	pointerType := reflect.PointerTo(t)
	if isVisited[t] || pointerType.Implements(reflect.TypeFor[gob.GobEncoder]()) || pointerType.Implements(reflect.TypeFor[encoding.BinaryMarshaler]()) {
		return nil
	}
	isVisited[t] = true
	switch t.Kind() {
	case reflect.Map:
		if err := checkFields(t.Key(), isVisited); err != nil {
			return err
		}
		return checkFields(t.Elem(), isVisited)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return checkFields(t.Elem(), isVisited)
	case reflect.Chan, reflect.Func:
		return fmt.Errorf("a %v cannot be saved", t)
	case reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() {
				return fmt.Errorf("field %s of %v is not exported, so it cannot be saved", field.Name, t)
			}
			if err := checkFields(field.Type, isVisited); err != nil {
				return err
			}
		}
	}
	return nil
}
