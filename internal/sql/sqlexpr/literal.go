package sqlexpr

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

func (b *binder) literal(lit *ast.Literal) Operand {
	switch lit.Kind {
	case ast.LitNull:
		return constant(value.Value{})
	case ast.LitInteger, ast.LitFloat:
		if isShortInt(lit) {
			return b.settle(Number(lit, ""))
		}
		return constant(Number(lit, ""))
	case ast.LitString:
		return constant(value.NewText(lit.Value))
	case ast.LitBlob:
		data, err := hex.DecodeString(lit.Raw[len("x'") : len(lit.Raw)-1])
		return b.check(constant(value.NewBlob(string(data))), err)
	}
	if name := clockFunctions[value.Fold(lit.Raw)]; name != "" {
		call := apply(expr.Hosted)
		call.Name = name
		return Derive(call)
	}
	return b.unsupported(strings.ToUpper(lit.Raw))
}

// clockFunctions gives the function that, with no arguments, each keyword stands for.
var clockFunctions = map[string]string{"current_date": "date", "current_time": "time", "current_timestamp": "datetime"}

func isNumber(lit *ast.Literal) bool { return lit.Kind == ast.LitInteger || lit.Kind == ast.LitFloat }

// isShortInt reports whether SQLite's parser knows the value of lit.
func isShortInt(lit *ast.Literal) bool {
	if !isNumber(lit) || strings.Contains(lit.Raw, "_") {
		return false
	}
	v := Number(lit, "")
	return v.Kind() == value.Integer && 0 <= v.Int() && v.Int() <= math.MaxInt32
}

// Number reads a numeric literal together with its sign, "" or "-",
// which is what makes -9223372036854775808 an INTEGER and -0.0 negative.
func Number(lit *ast.Literal, sign string) value.Value {
	text := value.Fold(strings.ReplaceAll(lit.Raw, "_", ""))
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		bits, _ := strconv.ParseUint(digits, 16, 64) // SQLite refuses a longer one
		if sign != "" {
			bits = -bits
		}
		return value.NewInt(int64(bits))
	}
	return value.NewText(sign + text).AsNumber()
}
