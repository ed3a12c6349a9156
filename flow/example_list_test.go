package flow_test

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/freshet/freshet/flow"
)

func ExampleValues() {
	scores := flow.Map[string, int]{}.Set("otter", 7).Set("heron", 9)
	printList(flow.Values(flow.Const(scores)))
	// Output: [9 7]
}

func ExampleEntries() {
	scores := flow.Map[string, int]{}.Set("otter", 7).Set("heron", 9)
	printList(flow.Entries(flow.Const(scores)))
	// Output: [{heron 9} {otter 7}]
}

func ExampleFromSlice() {
	menu := flow.Const([]string{"Home", "Tasks", "About"})
	printList(flow.FromSlice(menu, strings.ToLower))
	// Output: [Home Tasks About]
}

func ExampleSelect() {
	printList(flow.Select(sampleTasks(), func(t Task) string { return t.Title }))
	// Output: [Swim Fish Nap]
}

func ExampleSelectWith() {
	var rate flow.Var[int]
	rate.Set(40)
	printList(flow.SelectWith(sampleTasks(), rate.Value(), func(t Task, rate int) int { return t.Hours * rate }))
	// Output: [80 200 40]
}

func ExampleRevise() {
	compile := func(pattern string, last *regexp.Regexp) *regexp.Regexp {
		if last != nil && last.String() == pattern {
			return last
		}
		return regexp.MustCompile(pattern)
	}
	printList(flow.Revise(flow.Take(sampleTasks(), flow.Const(1)), func(t Task, last *regexp.Regexp) *regexp.Regexp {
		return compile("^"+regexp.QuoteMeta(t.Owner), last) // only when the owner changes
	}))
	// Output: [^otter]
}

func ExampleFilter() {
	printList(flow.Filter(sampleTasks(), func(t Task) bool { return !t.Done }))
	// Output: [{heron Fish 5 false} {otter Nap 1 false}]
}

func ExampleFilterWith() {
	var search flow.Var[string]
	search.Set("Fi")
	printList(flow.FilterWith(sampleTasks(), search.Value(), func(t Task, text string) bool {
		return strings.Contains(t.Title, text)
	}))
	// Output: [{heron Fish 5 false}]
}

func ExampleWhere() {
	// With flow.Session[string]() in place of the constant, each user has their own.
	printList(flow.Where(sampleTasks(), func(t Task) string { return t.Owner }, flow.Const("otter")))
	// Output: [{otter Swim 2 true} {otter Nap 1 false}]
}

func ExampleFlatMap() {
	tagsOfPosts := flow.Map[int, string]{}.Set(1, "go sql").Set(2, "html")
	printList(flow.FlatMap(flow.Values(flow.Const(tagsOfPosts)), strings.Fields))
	// Output: [go sql html]
}

func ExampleSortBy() {
	printList(flow.SortBy(sampleTasks(), func(t Task) int { return t.Hours }))
	// Output: [{otter Nap 1 false} {otter Swim 2 true} {heron Fish 5 false}]
}

func ExampleDescending() {
	type order struct { // by owner, and then the longest first
		owner string
		hours flow.Desc[int]
	}
	printList(flow.SortBy(sampleTasks(), func(t Task) order { return order{t.Owner, flow.Descending(t.Hours)} }))
	// Output: [{heron Fish 5 false} {otter Swim 2 true} {otter Nap 1 false}]
}

func ExampleTake() {
	printList(flow.Take(sampleTasks(), flow.Const(2)))
	// Output: [{otter Swim 2 true} {heron Fish 5 false}]
}

func ExampleConcat() {
	tasks := sampleTasks()
	open := flow.Filter(tasks, func(t Task) bool { return !t.Done })
	done := flow.Filter(tasks, func(t Task) bool { return t.Done })
	printList(flow.Concat(open, done))
	// Output: [{heron Fish 5 false} {otter Nap 1 false} {otter Swim 2 true}]
}

func ExampleJoin() {
	type Home = flow.Entry[string, string]
	homes := flow.Entries(flow.Const(flow.Map[string, string]{}.Set("otter", "holt").Set("heron", "nest")))
	printList(flow.Join(sampleTasks(), homes,
		func(t Task) string { return t.Owner },
		func(h Home) string { return h.Key },
		func(t Task, h Home) string { return fmt.Sprintf("%s@%s", t.Title, h.Value) }))
	// Output: [Swim@holt Fish@nest Nap@holt]
}

func ExampleCountBy() {
	tasks := sampleTasks()
	owner := func(t Task) string { return t.Owner }
	hours := func(t Task) int { return t.Hours }
	printList(flow.CountBy(tasks, owner))
	printList(flow.SumBy(tasks, owner, hours))
	printList(flow.MinBy(tasks, owner, hours))
	printList(flow.MaxBy(tasks, owner, hours))
	// Output:
	// [{heron 1} {otter 2}]
	// [{heron 5} {otter 3}]
	// [{heron 5} {otter 1}]
	// [{heron 5} {otter 2}]
}
