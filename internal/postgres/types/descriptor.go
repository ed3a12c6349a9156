package types

import (
	"encoding/json"
	"fmt"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Descriptor returns t as the text by which SQL hands it to a function.
func (t *Type) Descriptor() string {
	if scalar := t.Scalar(); bases[scalar.Kind] != nil && scalar.Modifiers == nil && scalar.Collation == (Collation{}) {
		if t.Kind == Array {
			return string(scalar.Kind) + "[]"
		}
		return string(t.Kind)
	}
	text, _ := json.Marshal(t) // it has only strings and numbers
	return string(text)
}

// described spares a function the reading of its descriptor for each row.
var described, _ = lru.New[string, *Type](1024)

// Described returns the type that has a Descriptor.
func Described(descriptor string) (*Type, error) {
	if t := bases[Kind(descriptor)]; t != nil {
		return t, nil
	} else if t, found := described.Peek(descriptor); found {
		return t, nil
	}
	t := new(Type)
	if element := bases[Kind(strings.TrimSuffix(descriptor, "[]"))]; element != nil {
		t = ArrayOf(element)
	} else if err := json.Unmarshal([]byte(descriptor), t); err != nil {
		return nil, fmt.Errorf("read the descriptor of a type: %w", err)
	}
	described.Add(strings.Clone(descriptor), t)
	return t, nil
}
