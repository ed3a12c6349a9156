package main

import "runtime/debug"

// release is the version of a release, which its build sets with -ldflags "-X main.release=1.2.3".
var release string

// version returns the release, or else what Go recorded: the module's version, one that names the commit, or "(devel)".
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "unknown"
}
