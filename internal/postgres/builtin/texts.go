package builtin

func textOverloads() []*Overload { return nil }
