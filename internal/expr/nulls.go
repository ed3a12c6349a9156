package expr

// NullsFrom returns arguments of e of which any, if it is NULL, makes e NULL. There may be others.
func NullsFrom(e *Expr) []*Expr {
	switch e.Op {
	case Add, Subtract, Multiply, Divide, Remainder, BitAnd, BitOr, ShiftLeft, ShiftRight, BitNot, Concat, Cast, Coerce, Plain, Stored, Compared:
		return e.Args
	case Call, Hosted:
		switch e.Name {
		case "abs", "round", "length", "lower", "upper", "trim", "ltrim", "rtrim", "substr", "substring", "replace", "date", "json_extract", "->>":
			return e.Args[:min(1, len(e.Args))]
		}
	}
	return nil
}
