package flow_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/freshet/freshet/flow"
)

func ExamplePrepare() {
	ctx := context.Background()
	var price flow.Var[int]
	doubled := flow.Compute(price.Value(), func(n int) int { return 2 * n })
	program, err := flow.Prepare[struct{}](ctx, doubled, flow.Options{})
	check(err)
	defer program.Close()

	price.Set(21)
	result, err := program.Read(ctx, struct{}{})
	check(err)
	fmt.Println(result.Value())
	// Output: 42
}

func ExampleSession() {
	ctx := context.Background()
	mine := flow.Where(sampleTasks(), func(t Task) string { return t.Owner }, flow.Session[string]())
	program, err := flow.Prepare[string](ctx, flow.Count(mine), flow.Options{})
	check(err)
	defer program.Close()

	for _, user := range []string{"otter", "heron"} {
		result, err := program.Read(ctx, user)
		check(err)
		fmt.Println(user, result.Value())
	}
	// Output:
	// otter 2
	// heron 1
}

func ExampleProgram_Subscribe() {
	ctx := context.Background()
	var topic flow.Var[string]
	program, err := flow.Prepare[struct{}](ctx, topic.Value(), flow.Options{})
	check(err)
	defer program.Close()
	sub, err := program.Subscribe(ctx, struct{}{})
	check(err)
	defer sub.Close()

	topic.Set("Rivers")
	result, err := sub.Latest(ctx)
	check(err)
	fmt.Println(result.Value())
	// Output: Rivers
}

func ExampleSubscription_Updates() {
	ctx := context.Background()
	var countdown flow.Var[int]
	countdown.Set(2)
	program, err := flow.Prepare[struct{}](ctx, countdown.Value(), flow.Options{})
	check(err)
	defer program.Close()
	sub, err := program.Subscribe(ctx, struct{}{})
	check(err)
	defer sub.Close()

	for result, err := range sub.Updates(ctx) {
		check(err)
		if result.Value() == 0 {
			break
		}
		fmt.Println(result.Value())
		countdown.Set(result.Value() - 1)
	}
	// Output:
	// 2
	// 1
}

func ExampleProgram_ReadAt() {
	ctx := context.Background()
	var status flow.Var[string]
	program, err := flow.Prepare[struct{}](ctx, status.Value(), flow.Options{})
	check(err)
	defer program.Close()

	status.Set("draft")
	moment, err := program.Now(ctx)
	check(err)
	status.Set("published")
	then, err := program.ReadAt(ctx, moment, struct{}{})
	check(err)
	fmt.Println(then)
	// Output: draft
}

func ExampleValueAt() {
	ctx, tasks := context.Background(), sampleTasks()
	mine := flow.Where(tasks, func(t Task) string { return t.Owner }, flow.Session[string]())
	program, err := flow.Prepare[string](ctx, flow.Count(mine), flow.Options{})
	check(err)
	defer program.Close()

	now, err := program.Now(ctx)
	check(err)
	all, err := flow.ValueAt(now, flow.Collect(tasks))
	check(err)
	fmt.Println(all.At(0).Owner)
	// Output: otter
}

func ExampleProgram_Plan() {
	mine := flow.Where(sampleTasks(), func(t Task) string { return t.Owner }, flow.Session[string]())
	program, err := flow.Prepare[string](context.Background(), flow.Count(mine), flow.Options{})
	check(err)
	defer program.Close()

	for _, node := range program.Plan() { // or print the plan whole, with each node's file and line
		if node.PerSession {
			fmt.Println(node.Name, "is per session:", node.Kind)
		}
	}
	// Output:
	// session is per session: source
	// where is per session: delta
	// count is per session: delta
}

func ExampleProgram_Stats() {
	ctx := context.Background()
	program, err := flow.Prepare[string](ctx, flow.Session[string](), flow.Options{})
	check(err)
	defer program.Close()
	for _, user := range []string{"otter", "otter", "heron"} {
		_, err := program.Subscribe(ctx, user)
		check(err)
	}

	stats := program.Stats()
	fmt.Println(stats.Subscriptions, "subscriptions share", stats.Views, "engines")
	// Output: 3 subscriptions share 2 engines
}

func ExampleResult_Resume() {
	ctx := context.Background()
	var status flow.Var[string]
	program, err := flow.Prepare[struct{}](ctx, status.Value(), flow.Options{})
	check(err)
	defer program.Close()

	status.Set("draft")
	result, err := program.Read(ctx, struct{}{})
	check(err)
	cursor := result.Cursor() // which a client keeps while it is away

	status.Set("published")
	result, err = program.Read(ctx, struct{}{})
	check(err)
	if old, retained := result.Resume(cursor); retained {
		fmt.Println("from", old, "to", result.Value())
	}
	// Output: from draft to published
}

func ExampleItems_Changes() {
	ctx := context.Background()
	var names flow.Var[flow.Map[int, string]]
	names.Set(names.Get().Set(1, "otter").Set(2, "heron"))
	program, err := flow.Prepare[struct{}](ctx, flow.Collect(flow.Values(names.Value())), flow.Options{})
	check(err)
	defer program.Close()

	before, err := program.Read(ctx, struct{}{})
	check(err)
	names.Set(names.Get().Set(2, "egret").Set(3, "vole"))
	after, err := program.Read(ctx, struct{}{})
	check(err)
	for _, change := range after.Value().Changes(before.Value()) {
		fmt.Println(change.Op, change.Value)
	}
	// Unordered output:
	// replace egret
	// insert vole
}

func ExampleFail() {
	ctx := context.Background()
	age := flow.Compute(flow.Const("ten"), func(text string) int {
		n, err := strconv.Atoi(text)
		if err != nil {
			flow.Fail(err)
		}
		return n
	})
	program, err := flow.Prepare[struct{}](ctx, age, flow.Options{})
	check(err)
	defer program.Close()

	_, err = program.Read(ctx, struct{}{})
	if failure, ok := errors.AsType[*flow.Failure](err); ok {
		fmt.Println(failure.Err)
	}
	// Output: strconv.Atoi: parsing "ten": invalid syntax
}
