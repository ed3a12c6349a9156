package pages

import (
	"encoding/binary"
	"math"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Record is a row as SQLite stores it.
type Record struct {
	Rowid   int64 // unless the table has none
	Payload []byte
}

// Layout says how a table's records are read.
type Layout struct {
	Tree
	Fields []Field
	// Width is the length of a row, and Rowid the position of the rowid in it, or -1.
	Width, Rowid int
}

// Field is one of the values in each record.
type Field struct {
	Column int
	// Real says that an integer stands for a real, which saves space.
	Real bool
	// Default is the value of a record that ends before this field, as those do that are older than its ADD COLUMN.
	Default value.Value
}

// Row decodes some columns of a record, and leaves the others NULL. It fails if the record is malformed. The text of a
// UTF-16 database is not converted.
func (l *Layout) Row(r Record, columns change.Columns) (value.Row, error) {
	headerSize, start := varint(r.Payload)
	if start == 0 || headerSize < uint64(start) || headerSize > uint64(len(r.Payload)) {
		return nil, errCorrupt
	}
	header, body := r.Payload[start:headerSize], r.Payload[headerSize:]
	row := make(value.Row, l.Width)
	for i := range l.Fields {
		field := &l.Fields[i]
		v := field.Default
		if len(header) > 0 {
			serialType, length := varint(header)
			size := sizeOf(serialType)
			if length == 0 || size > uint64(len(body)) {
				return nil, errCorrupt
			}
			if columns.Has(field.Column) {
				v = decode(serialType, body[:size])
			}
			header, body = header[length:], body[size:]
		}
		if field.Real && v.Kind() == value.Integer {
			v = value.NewReal(float64(v.Int()))
		}
		if columns.Has(field.Column) {
			row[field.Column] = v
		}
	}
	if len(header) == 0 && len(body) > 0 {
		return nil, errCorrupt
	}
	if l.Rowid >= 0 {
		row[l.Rowid] = value.NewInt(r.Rowid)
	}
	return row, nil
}

// The serial types that are not integers of some length.
const (
	nullType      = 0
	realType      = 7
	zeroType      = 8
	oneType       = 9
	firstBlobType = 12 // then text and blobs alternate, by length
)

func sizeOf(serialType uint64) uint64 {
	if serialType >= firstBlobType {
		return (serialType - firstBlobType) / 2
	}
	// No file has the last two types.
	return [...]uint64{0, 1, 2, 3, 4, 6, 8, 8, 0, 0, math.MaxUint64, math.MaxUint64}[serialType]
}

func decode(serialType uint64, data []byte) value.Value {
	switch {
	case serialType >= firstBlobType && serialType%2 == 0:
		return value.NewBlob(string(data))
	case serialType >= firstBlobType:
		return value.NewText(string(data))
	case serialType == nullType:
		return value.Value{}
	case serialType == realType:
		return value.NewReal(math.Float64frombits(binary.BigEndian.Uint64(data)))
	case serialType == zeroType || serialType == oneType:
		return value.NewInt(int64(serialType - zeroType))
	}
	n := int64(int8(data[0]))
	for _, b := range data[1:] {
		n = n<<8 | int64(b)
	}
	return value.NewInt(n)
}
