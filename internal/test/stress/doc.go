// Package stress tests concurrent use, closing and timeouts. It is meant for the race detector.
package stress
