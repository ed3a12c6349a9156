package decode

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/data/value"
)

// digits returns the text of c, with a whole REAL spelled as an integer.
func (c cell) digits() string {
	// A JSON integer that is too large for an INTEGER is exact only as it was spelled.
	spelledWhole := c.json != "" && !strings.ContainsAny(c.json, ".eE")
	switch {
	case c.Kind() != value.Real || spelledWhole || c.Real() != math.Trunc(c.Real()):
		return c.text()
	case c.Real() == 0: // whatever its sign
		return "0"
	}
	return strconv.FormatFloat(c.Real(), 'f', 0, 64)
}

func toInt(dst reflect.Value, c cell) error {
	var (
		i   int64
		err error
	)
	if c.Kind() == value.Integer {
		i = c.Int()
	} else {
		i, err = strconv.ParseInt(c.digits(), 10, 64)
	}
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return mismatch(c, dst.Type())
	case err != nil || dst.OverflowInt(i):
		return outOfRange(c, dst.Type())
	}
	dst.SetInt(i)
	return nil
}

func toUint(dst reflect.Value, c cell) error {
	var (
		u   uint64
		err error
	)
	switch {
	case c.isNumber() && c.AsReal() < 0:
		err = strconv.ErrRange
	case c.Kind() == value.Integer:
		u = uint64(c.Int())
	default:
		u, err = strconv.ParseUint(c.digits(), 10, 64)
	}
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return mismatch(c, dst.Type())
	case err != nil || dst.OverflowUint(u):
		return outOfRange(c, dst.Type())
	}
	dst.SetUint(u)
	return nil
}

func (c cell) float() (float64, error) {
	if c.isNumber() {
		return c.AsReal(), nil
	}
	return strconv.ParseFloat(c.text(), 64)
}

func toFloat(dst reflect.Value, c cell) error {
	f, err := c.float()
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return mismatch(c, dst.Type())
	case err != nil || dst.OverflowFloat(f):
		return outOfRange(c, dst.Type())
	}
	dst.SetFloat(f)
	return nil
}

func toBool(dst reflect.Value, c cell) error {
	if c.Kind() == value.Integer && uint64(c.Int()) <= 1 {
		dst.SetBool(c.True())
		return nil
	}
	b, err := strconv.ParseBool(c.digits())
	if err != nil {
		return mismatch(c, dst.Type())
	}
	dst.SetBool(b)
	return nil
}

func toString(dst reflect.Value, c cell) error {
	if c.IsNull() {
		return mismatch(c, dst.Type())
	}
	dst.SetString(c.text())
	return nil
}

func toBytes(dst reflect.Value, c cell) error {
	switch text := c.text(); {
	case dst.Kind() == reflect.Array && (c.IsNull() || len(text) != dst.Len()):
		return mismatch(c, dst.Type())
	case dst.Kind() == reflect.Array:
		copy(dst.Bytes(), text)
	case !c.IsNull():
		dst.SetBytes([]byte(text))
	}
	return nil
}

func toAny(dst reflect.Value, c cell) error {
	if !c.IsNull() {
		dst.Set(reflect.ValueOf(c.toAny()))
	}
	return nil
}

// The years 0 to 9999, which are those that SQLite's date functions know.
const minUnix, maxUnix = -62167219200, 253402300799

func toTime(dst reflect.Value, c cell) error {
	var (
		t  time.Time
		ok bool
	)
	if c.Kind() >= value.Text {
		t, ok = gotype.ParseTime(c.Bytes())
	} else if c.Kind() == value.Integer && c.Int() > 1e12 && c.Int()/1000 <= maxUnix {
		t, ok = gotype.DefaultTime.IntegerTime(c.Int()), true
	}
	if !ok {
		seconds, err := c.float()
		switch {
		case c.IsNull():
			return mismatch(c, dst.Type())
		case err != nil || math.IsNaN(seconds):
			return fmt.Errorf("%w: a time is ISO 8601 text or Unix seconds", mismatch(c, dst.Type()))
		case seconds < minUnix || seconds > maxUnix:
			return fmt.Errorf("%w, as Unix seconds", outOfRange(c, dst.Type()))
		}
		// A REAL has no more than microseconds to give.
		whole, fraction := math.Modf(seconds)
		t = time.Unix(int64(whole), int64(math.Round(fraction*1e6))*1e3).UTC()
	}
	dst.Set(reflect.ValueOf(t).Convert(dst.Type()))
	return nil
}
