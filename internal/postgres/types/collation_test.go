package types

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/pgtest"
)

func TestCatalogCollations(t *testing.T) {
	libc := func(collate, ctype, encoding string) CatalogCollation {
		return CatalogCollation{Name: "x", Provider: "c", Collate: collate, Ctype: ctype, Deterministic: true, Encoding: encoding}
	}
	other := func(provider, locale, rules string) CatalogCollation {
		return CatalogCollation{Name: "x", Provider: provider, Locale: locale, Rules: rules, Deterministic: true, Encoding: "UTF8"}
	}
	for row, want := range map[CatalogCollation]Collation{
		libc("C", "POSIX", "SQL_ASCII"):            {},
		libc("C", "C", "WIN1252"):                  {Unknown: "x"},
		libc("C", "en_US.UTF-8", "UTF8"):           {Case: Simple},
		libc("C.utf8", "C.UTF-8", "UTF8"):          {Case: Simple},
		libc("en_US.UTF-8", "en_US.utf8", "UTF8"):  {Locale: "en-US", Case: Simple},
		libc("tr_TR.UTF-8", "tr_TR.UTF-8", "UTF8"): {Case: Simple, Unknown: "x"},
		other("b", "PG_UNICODE_FAST", ""):          {Case: Full},
		other("i", "sv_SE", ""):                    {Locale: "sv-SE", Case: Full},
		other("i", "en-u-kn", ""):                  {Case: Full, Unknown: "x"},
		other("i", "en", "&b<a"):                   {Case: Full, Unknown: "x"},
		{Name: "x", Provider: "i", Locale: "und"}:  {Case: Full, Unknown: "x", Nondeterministic: true},
	} {
		if got := row.Collation(); got != want {
			t.Errorf("%+v is %+v, not %+v", row, got, want)
		}
	}
}

func keyUnder(t *testing.T, name, text string) string {
	collation, _ := NamedCollation(name)
	key, err := Of(Text).Collated(collation).AppendKey(nil, value.NewText(text))
	if err != nil {
		t.Fatal(err)
	}
	return string(key)
}

// Replicas store these keys, so an upgrade of x/text that changes them needs a new format.
func TestSortKeysStayTheSame(t *testing.T) {
	for _, c := range [][3]string{
		{"en-x-icu", "Ann O'Neil-2@x.io", "637d7d0d7f1f7d6b737911532f911d737f0001ff08fc08fe080102"},
		{"sv-x-icu", "Åsa", "96190687630001ff03010330c38573610001"},
		{"de-x-icu", "Maß é", "7b6387870d6b00fc0139fc003201ff08fe04ff04ff040103304d61c39f20c3a90001"},
		{"unicode", "я中😀\xff", "961b6296814e2d4c12974c13d80001010330d18fe4b8adf09f9880ff0001"},
	} {
		if got := hex.EncodeToString([]byte(keyUnder(t, c[0], c[1]))); got != c[2] {
			t.Errorf("the key of %q under %s is %s", c[1], c[0], got)
		}
	}
}

func TestLocalesOrderAsICUDoes(t *testing.T) {
	server := pgtest.Start(t)
	texts := strings.Split("Ann|ann|Anna|Åsa|Ärlig|Aaron|Zoë|Zoe|Östen|Øre|Ole|Müller|Mueller|Muller|Maß|Mass|José|Jose|Ñu|Nu|Łukasz|Luke|"+
		"Çelik|Čapek|Chen|Hugo|Vera|Walt|Vix|O’Neil|O'Neil|ONeil|de la Cruz|Delacruz|côte|coté|Æon|Nguyễn|Иван|Ёж|Ελένη|李|さくら|김|😀|"+
		"a.b@x.io|a_b@x.io|a-b@x.io|a+b@x.io|ab@x.io|A@x.io|id-10|id-2|id_1|ID1|007|€5|$5|£5|| ", "|")
	for c := ' '; c <= '~'; c++ {
		texts = append(texts, "x"+string(c)+"y")
	}
	list := "ARRAY[$t$" + strings.Join(texts, "$t$, $t$") + "$t$]"
	for _, locale := range strings.Fields("en und de sv es fr pt it nl pl cs fi nb fr-CA vi hu") {
		name := locale + "-x-icu"
		want, err := server.Query("postgres", "SELECT s FROM unnest("+list+`) s ORDER BY s COLLATE "`+name+`"`)
		if err != nil {
			t.Skip(err) // this Postgres has no ICU
		}
		for i := 1; i < len(want); i++ {
			if keyUnder(t, name, want[i-1]) >= keyUnder(t, name, want[i]) {
				t.Errorf("%s has %q before %q", name, want[i-1], want[i])
			}
		}
	}
}
