package builtin

func timeOverloads() []*Overload { return nil }
