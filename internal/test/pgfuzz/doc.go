// Package pgfuzz compares a node with Postgres. Each random case has a schema, some dozens of typed queries and a series of
// transactions. After every commit each live result, and a copy kept from its patches, must be what Postgres gives. For a long run:
//
//	go test ./internal/test/pgfuzz -v -timeout 0 -seed 1 -commits 100000
//
// A different answer fails the test. Refusals, and errors on one side alone, are counted by their reasons, and -examples prints
// the shortest query for each. With -failures the run goes on after a wrong answer, and reports the shortest queries first.
// To shrink one, run its seed again with the same flags, and give smaller queries to -instead.
//
// Each query has one right answer. Orders are total, and where Postgres may keep any of several equal values, such as 1.0 and 1.00,
// the query goes on to make them identical. After changing the generator, run with -doubt, which asks Postgres under other plans too.
package pgfuzz
