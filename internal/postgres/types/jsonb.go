package types

import (
	"encoding/binary"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types/pgjson"
)

// jsonbEqualityKey is the same for two values just if they are equal. Its order means nothing.
func jsonbEqualityKey(stored string) string {
	tree, err := pgjson.Root(stored).Tree()
	if err != nil {
		return "?" + stored
	}
	return tree.EqualityKey()
}

// appendJSONBKey orders strings and names by t's Collation, which should be the database's.
func (t *Type) appendJSONBKey(dst []byte, v value.Value) ([]byte, error) {
	tree, err := pgjson.Root(v.AsText()).Tree()
	if err != nil {
		return nil, err
	} else if tree.Kind == pgjson.Array && len(tree.Children) == 0 {
		return append(dst, 0), nil // At the top, and only there, Postgres puts an empty array before all else.
	}
	return appendTreeKey(dst, &tree, Of(Text).Collated(t.Collation))
}

func appendTreeKey(dst []byte, tree *pgjson.Tree, text *Type) (_ []byte, err error) {
	dst = append(dst, 1+byte(tree.Kind))
	switch tree.Kind {
	case pgjson.Null:
		return dst, nil
	case pgjson.Boolean:
		return append(dst, tree.Text[0]), nil
	case pgjson.String:
		return text.AppendKey(dst, value.NewText(tree.Text))
	case pgjson.Number:
		number, err := Of(Numeric).Parse(tree.Text)
		if err != nil {
			return nil, err
		}
		return Of(Numeric).AppendKey(dst, number)
	}
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(tree.Children)))
	for i := range tree.Children {
		if tree.Kind == pgjson.Object {
			if dst, err = text.AppendKey(dst, value.NewText(tree.Children[i].Name)); err != nil {
				return nil, err
			}
		}
		if dst, err = appendTreeKey(dst, &tree.Children[i], text); err != nil {
			return nil, err
		}
	}
	return dst, nil
}
