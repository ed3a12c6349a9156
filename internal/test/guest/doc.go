// Package guest tests Freshet in a process that has its own uses for modernc.org/sqlite.
package guest
