// Package typefuzz checks that no value of a random query or mutation on SQLite violates the type that freshet generate gives it.
//
// TestScenarios takes the schemas, queries and writes of package fuzz. TestExpressions has a grammar of its own, which need not
// have one right answer, and so can put any function over any type. Package pgfuzz does the same for a node.
//
//	go test ./internal/test/typefuzz -v -timeout 0 -scenarios 1500 -expressions 30000
package typefuzz
