package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// users are numbered from 1. The first is the visitor, for whom the team never writes.
var users = []string{"otter", "heron", "newt", "beaver", "trout", "marten", "dipper"}

// topic is a label, and what is said under it. Each title has a place for a feature.
type topic struct {
	label           string
	titles, details []string
}

var topics = []topic{
	{
		"bug",
		[]string{
			"Blank screen after leaving %s", "Wrong time zone in %s", "Undo loses changes in %s", "Duplicate entries in %s",
			"Crash when %s is opened offline", "Emoji are cut in half in %s", "Back button skips %s",
		},
		[]string{
			"It happens about one time in three, and a reload clears it.",
			"This began with the last release. The one before is fine.",
			"Open it in two tabs, change something in one, then switch to the other.",
		},
	},
	{
		"design",
		[]string{
			"Low contrast in %s at night",
			"Add an empty state to %s",
			"Buttons overlap in %s on phones",
			"Focus ring is missing in %s",
		},
		[]string{"It is easiest to see in a narrow window.", "It should match the rest of the app."},
	},
	{
		"docs",
		[]string{"Write a short guide to %s", "Screenshots of %s are out of date", "Explain the limits of %s"},
		[]string{"Support gets this question every week.", "One page with an example would be enough."},
	},
	{
		"feature",
		[]string{
			"Keyboard shortcuts for %s",
			"Remember the last filter in %s",
			"Allow bulk edits in %s",
			"Share a link to %s",
			"Add CSV export to %s",
		},
		[]string{"Doing this by hand takes a dozen clicks.", "A small first version would cover most uses."},
	},
	{
		"speed",
		[]string{"Scrolling stutters in %s", "Memory grows while %s is open", "Slow first load of %s", "Too many requests from %s"},
		[]string{
			"It is fine with a hundred items, and takes seconds with ten thousand.",
			"The profile shows the same work done for every row.",
		},
	},
}

var features = []string{
	"search", "the inbox", "settings", "the calendar", "billing", "the editor", "the dashboard", "the file browser",
	"the timeline", "the report builder", "the audit log", "the map view",
}

var remarks = []string{
	"I ran into this today as well.", "Taking a look now.", "I have a branch for this. Review welcome.",
	"Could we get this into the next release?", "This needs a test before it ships.", "Smaller than it looks: about ten lines.",
	"Two more reports came in this morning.", "Tried the branch, and it works for me.", "Does this affect the mobile app too?",
	"Let's keep the first version simple.", "It is on staging, if anyone wants to try it.", "Good catch, thanks for writing it up.",
}

// inventor makes up the tracker's content.
type inventor struct {
	*rand.Rand
	titles  deck[title]
	remarks deck[string]
}

type title struct {
	format string
	topic  topic
}

func newInventor() *inventor {
	r := &inventor{Rand: rand.New(rand.NewPCG(3, 14)), remarks: slices.Clone(remarks)}
	for _, t := range topics {
		for _, format := range t.titles {
			r.titles = append(r.titles, title{format, t})
		}
	}
	return r
}

func (r *inventor) issue() (title, body, label string) {
	t := r.titles.draw(r.Rand)
	return fmt.Sprintf(t.format, features[r.IntN(len(features))]), t.topic.details[r.IntN(len(t.topic.details))], t.topic.label
}

func (r *inventor) remark() string { return r.remarks.draw(r.Rand) }

// replies decides whether a comment answers another.
func (r *inventor) replies() bool { return r.IntN(2) == 0 }

// teammate favours the first users, so that the leaderboard has a slope.
func (r *inventor) teammate() int { return 2 + min(r.IntN(len(users)-1), r.IntN(2*len(users))) }

// deck picks items at random, but never one that it picked recently, so that a screenful has few repeats.
type deck[T any] []T

func (d deck[T]) draw(r *rand.Rand) T {
	i := r.IntN(len(d) / 3)
	card := d[i]
	copy(d[i:], d[i+1:])
	d[len(d)-1] = card
	return card
}
