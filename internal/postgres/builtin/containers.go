package builtin

func containerOverloads() []*Overload { return nil }
