// Package scale tests and measures how work and memory grow with rows, values, views and subscribers.
package scale
