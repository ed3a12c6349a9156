package logical

import "slices"

// Each window adds its keys to the order of its rows, and each LIMIT or DISTINCT holds them all.
// So above many of those, only the latest windows' keys are kept, and then those of the last ORDER BY.
const manyHolders, latestKeys = 4, 8

// rowOrder is the order in which the rows of a relation come out, which settles ties in what reads them.
type rowOrder struct {
	keys []Key
	// windowed counts the first of keys, which windows added. holders counts the levels that have held many of those.
	windowed, holders int
}

// held returns o as a LIMIT or a DISTINCT passes it on.
func (o rowOrder) held() rowOrder {
	if o.windowed > latestKeys {
		o.holders++
	}
	return o
}

// inherited returns what a window keeps of o.
func (o rowOrder) inherited() rowOrder {
	if o.holders > manyHolders && o.windowed > latestKeys {
		o.keys, o.windowed = slices.Concat(o.keys[:latestKeys], o.keys[o.windowed:]), latestKeys
	}
	return o
}

// sortedFor returns o after a window's sort.
func (o rowOrder) sortedFor(window []Key) rowOrder {
	o.keys, o.windowed = slices.Concat(window, o.keys), o.windowed+len(window)
	return o
}
