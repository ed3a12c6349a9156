// Package fuzz holds the differential tests: after every commit, live queries must
// agree with SQLite running them afresh. The cases are those in testdata, and
// random ones, which by default take some seconds. For a long run:
//
//	go test ./internal/test/fuzz -run Random -v -timeout 0 -seed 1 -commits 1000000 -steps 200 -findings DIR
//
// Some shapes, such as json_each and recursion, come in families. The flag -shapes gives every query one from the
// families that it names. After changing the generator, run with -doubt 10 to see that each query has one right answer.
//
// Half of the random cases have statistics, mostly wrong ones, and half are tight. Every ten steps, and at the end,
// each view must equal a new one, even in what SQL leaves open.
//
// A random failure is shrunk to a case that can be put in testdata/regressions.
package fuzz
