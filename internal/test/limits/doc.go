// Package limits tests queries that meet a limit on time, memory or state.
package limits
