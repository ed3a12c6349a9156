package builtin

func numberOverloads() []*Overload { return nil }
