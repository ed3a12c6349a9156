package flow_test

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
)

func ExampleMap() {
	var empty flow.Map[string, int]
	scores := empty.Set("otter", 7).Set("vole", 1).Set("heron", 9).Delete("vole")
	for name, score := range scores.All() {
		fmt.Println(name, score)
	}
	fmt.Println(scores.Get("otter"))
	fmt.Println(empty.Len(), scores.Len())
	// Output:
	// heron 9
	// otter 7
	// 7 true
	// 0 2
}

func ExampleMap_SetAll() {
	scores := flow.Map[string, int]{}.SetAll(maps.All(map[string]int{"otter": 7, "heron": 9}))
	fmt.Println(scores.At(0))
	// Output: heron 9
}

func ExampleMap_Diff() {
	before := flow.Map[string, int]{}.Set("otter", 1).Set("heron", 2)
	after := before.Set("otter", 5).Delete("heron")
	for e := range after.Diff(before) {
		fmt.Println(e.Key, e.Old, e.New, e.InNew)
	}
	// Output:
	// heron 2 0 false
	// otter 1 5 true
}

func ExampleVar() {
	var visits flow.Var[int]
	visits.Set(41)
	visits.Update(func(n int) int { return n + 1 }) // unlike Get and then Set, this loses no other goroutine's change
	printValue(visits.Value())
	// Output: 42
}

func ExampleQuery() {
	db := openMemory()
	defer db.Close()
	_, err := db.SQL().Exec(`CREATE TABLE task (owner TEXT, title TEXT, hours INTEGER, done BOOLEAN);
		INSERT INTO task VALUES ('otter', 'Swim', 2, true), ('heron', 'Fish', 5, false)`)
	check(err)

	printList(flow.Query[Task](db, `SELECT * FROM task WHERE hours > ? ORDER BY title`, 1))
	// Output: [{heron Fish 5 false} {otter Swim 2 true}]
}

func ExampleQuery_session() {
	ctx, db := context.Background(), openMemory()
	defer db.Close()
	_, err := db.SQL().Exec(`CREATE TABLE task (owner TEXT, title TEXT); INSERT INTO task VALUES ('otter', 'Swim'), ('heron', 'Fish')`)
	check(err)

	mine := flow.Query[string](db, `SELECT title FROM task WHERE owner = ?`, flow.Session[string]())
	program, err := flow.Prepare[string](ctx, flow.Collect(mine), flow.Options{})
	check(err)
	defer program.Close()
	result, err := program.Read(ctx, "heron")
	check(err)
	fmt.Println(result.Value().Slice())
	// Output: [Fish]
}

func ExampleOpenFold() {
	ctx, db := context.Background(), openMemory()
	defer db.Close()
	rules := flow.Rules[int, int]{
		Name:    "balance",
		Initial: 100,
		Apply:   func(balance, amount int) int { return balance + amount },
	}
	balance, err := flow.OpenFold(ctx, db, rules)
	check(err)
	check(balance.Append(ctx, 20, -5))
	balance.Close()

	balance, err = flow.OpenFold(ctx, db, rules) // as after a restart
	check(err)
	defer balance.Close()
	fmt.Println(balance.State())
	printValue(flow.Compute(balance.Value(), func(n int) bool { return n > 0 }))
	// Output:
	// 115
	// true
}

func ExampleFold_Do() {
	ctx, db := context.Background(), openMemory()
	defer db.Close()
	type Seats = flow.Map[int, string]
	type Booked struct {
		Seat int
		By   string
	}
	seats, err := flow.OpenFold(ctx, db, flow.Rules[Seats, Booked]{
		Name:  "seats",
		Apply: func(s Seats, e Booked) Seats { return s.Set(e.Seat, e.By) },
	})
	check(err)
	defer seats.Close()

	for _, user := range []string{"otter", "heron"} {
		fmt.Println(seats.Do(ctx, func(s Seats) ([]Booked, error) {
			if by, taken := s.Get(7); taken {
				return nil, flow.Reject("seat 7 is %s's", by)
			}
			return []Booked{{Seat: 7, By: user}}, nil
		}))
	}
	// Output:
	// <nil>
	// seat 7 is otter's
}

func ExampleReject() {
	err := fmt.Errorf("book a seat: %w", flow.Reject("seat %d is taken", 7))
	if rejection, ok := errors.AsType[*flow.Rejection](err); ok {
		fmt.Println("tell the user:", rejection)
	}
	// Output: tell the user: seat 7 is taken
}

func ExampleExpose() {
	ctx, db := context.Background(), openMemory()
	defer db.Close()
	type Votes = flow.Map[string, int]
	votes, err := flow.OpenFold(ctx, db, flow.Rules[Votes, string]{
		Name: "votes",
		Apply: func(v Votes, choice string) Votes {
			n, _ := v.Get(choice)
			return v.Set(choice, n+1)
		},
		Tables: []flow.Table[Votes]{flow.Expose(`CREATE TABLE tally (choice TEXT PRIMARY KEY, votes INTEGER)`,
			func(v Votes) Votes { return v },
			func(choice string, n int) []any { return []any{choice, n} })},
	})
	check(err)
	defer votes.Close()

	check(votes.Append(ctx, "tea", "coffee", "tea"))
	winner, err := db.Read(ctx, `SELECT choice, votes FROM tally ORDER BY votes DESC LIMIT 1`)
	check(err)
	fmt.Println(winner.Row(0))
	// Output: [tea 2]
}

func openMemory() *freshet.DB {
	db, err := freshet.Open(context.Background(), ":memory:", freshet.Options{})
	check(err)
	return db
}
