// Package queries tests plans, and that particular shapes of query stay exact through writes.
package queries
