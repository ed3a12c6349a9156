package fulltext_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/terms"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/fulltext"
	"github.com/freshet/freshet/internal/storage/store"
)

func tokenizedBy(words string) *schema.FullText {
	return &schema.FullText{Tokenizer: strings.Fields(words)}
}

// formatSearch marks a required token with +.
func formatSearch(s terms.Search) string {
	var parts []string
	for _, t := range s.Tokens {
		if t.Required {
			t.Term = "+" + t.Term
		}
		if t.Prefix {
			t.Term += "*"
		}
		parts = append(parts, t.Term)
	}
	if s.Negates {
		parts = append(parts, "(negates)")
	}
	return strings.Join(parts, " ")
}

func TestTerms(t *testing.T) {
	var wg sync.WaitGroup
	for query, want := range map[string]string{
		`Running ÉTÉ* "it""s so"`:            "+run +et* +it +s +so",
		"a b OR c":                           "a b c",
		"a AND (b OR c) AND b":               "+a +b c",
		"a NOT b c AND d":                    "+a b c +d (negates)",
		"a NOT (b NOT c)":                    "+a b c (negates)",
		`x : a {x "y"} : ^b + c* - x : d`:    "+a +b +c* +d",
		"- {x} : (a OR b)":                   "a b",
		`NEAR(a "b c" *, 5) NEAR and or not`: "+a +b +c* +near +and +or +not",
		`a + "" * b* + "."`:                  "+a* +b",
		`""`:                                 "",
		strings.Repeat("a", 40000):           "+" + strings.Repeat("a", 32768),
	} {
		wg.Go(func() {
			got, err := fulltext.Terms(tokenizedBy("porter"), query)
			if err != nil || formatSearch(got) != want {
				t.Errorf("%s: got %q and %v, want %q", query, formatSearch(got), err, want)
			}
		})
	}
	wg.Wait()
}

func TestTermsNotUnderstood(t *testing.T) {
	deep := strings.Repeat("(", 1000) + "a" + strings.Repeat(")", 1000)
	for _, query := range []string{"", "*reads", "a OR", `"a`, "'a'", "a.b", "(a) b", "a (b)", "- a", "{} : a", "\"a\x00\"", deep} {
		if _, err := fulltext.Terms(tokenizedBy("ascii"), query); !errors.Is(err, fulltext.ErrNotUnderstood) {
			t.Errorf("%s: got %v", query, err)
		}
	}
	for _, tokenizer := range []string{"", "icu", "porter icu", "ascii unheard_of 1"} {
		if _, err := fulltext.Terms(tokenizedBy(tokenizer), "a"); err == nil {
			t.Errorf("the tokenizer %q was accepted", tokenizer)
		}
	}
}

func randomPhrase(r *rand.Rand) string {
	phrase := pick(r, pick(r, vocabulary...), pick(r, "ru", "a", "lon"), `"`+randomText(r, r.IntN(3))+`"`) + pick(r, "", "", "*", " *")
	if r.IntN(8) == 0 {
		phrase += " + " + randomPhrase(r)
	}
	return phrase
}

func randomQuery(r *rand.Rand, depth int) string {
	filter := pick(r, "", "", "", "", "a : ", `{a "b"}:`, "- b : ", "-{a b} : ")
	switch choice := r.IntN(10); {
	case depth > 0 && choice < 5:
		return randomQuery(r, depth-1) + pick(r, " ", " AND ", " OR ", " NOT ") + randomQuery(r, depth-1)
	case depth > 0 && choice < 7:
		return filter + "(" + randomQuery(r, depth-1) + ")"
	case choice == 7:
		return filter + "NEAR(" + randomPhrase(r) + " " + randomPhrase(r) + pick(r, ")", ", 1)")
	}
	return filter + pick(r, "", "", "", "^") + randomPhrase(r)
}

// TestRandomQueries checks that the tokens decide the answer: two documents that differ only in other terms both match, or
// neither does.
func TestRandomQueries(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 1))
		setup := fmt.Sprintf(`CREATE VIRTUAL TABLE f USING fts5(a, b, tokenize = "%s", %s);
			CREATE VIRTUAL TABLE instances USING fts5vocab(f, instance);
			INSERT INTO f VALUES ('', '')`, pick(r, tokenizers...), pick(r, "", "prefix = '1 2'"))
		for range 60 {
			setup += fmt.Sprintf(", ('%s', '%s')", randomText(r, r.IntN(5)), randomText(r, r.IntN(3)))
		}
		h := newHarness(t, store.Options{}, setup)
		instances := h.rows("SELECT doc, term, concat(col, offset) FROM instances")
		for range 60 {
			query := randomQuery(r, 3)
			if r.IntN(5) == 0 {
				at := r.IntN(len(query))
				query = query[:at] + pick(r, strings.Split(`()"{}:,+*-^ `, "")...) + query[at:]
			}
			matches, err := h.session.Conn().Rows("SELECT rowid FROM f(?)", value.NewText(query))
			search, termsErr := fulltext.Terms(h.table.Virtual.FullText, query)
			if err != nil || query[0] == '*' {
				continue
			}
			if termsErr == nil {
				termsErr = checkSearch(search, instances, matches)
			}
			if termsErr != nil {
				t.Fatalf("%s\n%s gave %s: %v", setup, query, formatSearch(search), termsErr)
			}
		}
	})
}

func checkSearch(search terms.Search, instances, matches []value.Row) error {
	relevant := map[int64]string{}
	held := map[int64][]string{}
	for _, row := range instances {
		rowid, term := row[0].Int(), row[1].Bytes()
		held[rowid] = append(held[rowid], term)
		if slices.ContainsFunc(search.Tokens, terms.NewSet([]string{term}).Matches) {
			relevant[rowid] += term + "@" + row[2].Bytes() + " "
		}
	}
	matched := map[int64]bool{}
	for _, row := range matches {
		rowid := row[0].Int()
		matched[rowid] = true
		set := terms.NewSet(slices.Clone(held[rowid]))
		if slices.ContainsFunc(search.Tokens, func(t terms.Token) bool { return t.Required && !set.Matches(t) }) {
			return fmt.Errorf("document %d matches without a required token", rowid)
		}
	}
	answers := map[string]bool{"": false}
	for rowid := range held {
		if answer, ok := answers[relevant[rowid]]; ok && answer != matched[rowid] {
			return fmt.Errorf("the answer for document %d does not follow from %q", rowid, relevant[rowid])
		}
		answers[relevant[rowid]] = matched[rowid]
	}
	return nil
}

func BenchmarkTerms(b *testing.B) {
	table := tokenizedBy("porter unicode61")
	b.ReportAllocs()
	for b.Loop() {
		must(fulltext.Terms(table, `title : "running otters" AND (river OR lak*)`))
	}
}
