//go:build !linux

package sqlite

import "modernc.org/libc"

func enableOFDLocks(*libc.TLS) {}
