//go:build !linux

package sqlite

import "modernc.org/libc"

func wrapSystemCalls(*libc.TLS) {}

func (*Conn) adoptFile() {}

// Alone reports whether it is certain that no other process has main open, which only Linux can tell.
func (*Conn) Alone() bool { return false }
