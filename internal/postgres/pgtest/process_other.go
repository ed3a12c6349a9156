//go:build !linux

package pgtest

import "os/exec"

func dropPrivileges(*exec.Cmd, string) error { return nil }

func handOver(string) error { return nil }
