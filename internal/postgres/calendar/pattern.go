package calendar

import (
	"iter"
	"strings"
)

// longestPattern bounds what a pattern can print.
const longestPattern = 1 << 16

// keywords has every keyword of a pattern, followed or not, since any other text stands for itself.
// Each maps to its spelling in capitals.
var keywords = func() map[string]string {
	all := map[string]string{"Day": "DAY", "Dy": "DY", "Month": "MONTH", "Mon": "MON"}
	for k := range strings.FieldsSeq(`Y,YYY YYYY YYY YY Y IYYY IYY IY I CC AD BC A.D. B.C. Q MONTH MON MM RM WW W IW
		DAY DY DDD DD D IDDD ID J HH24 HH12 HH AM PM A.M. P.M. MI SSSSS SSSS SS MS US FF1 FF2 FF3 FF4 FF5 FF6 TZH TZM TZ OF FX`) {
		all[k], all[Lower(k)] = k, k
	}
	return all
}()

// piece is a keyword of a pattern, or a byte that stands for itself.
type piece struct {
	// keyword is in capitals, and is empty for a byte. text is as it was written.
	keyword, text string
	// prefix is FM or TM, and suffix is TH, th or SP.
	prefix, suffix string
}

// pieces reads a pattern of to_char or to_timestamp.
func pieces(pattern string) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		s, quoted := scanner{pattern}, false
		for s.rest != "" {
			var p piece
			if !quoted {
				p = s.keyword()
			}
			if p.keyword == "" {
				if s.rest == "" {
					return
				} else if s.accept('"') {
					quoted = !quoted
					continue
				} else if len(s.rest) > 1 && (quoted || s.rest[1] == '"') {
					s.accept('\\')
				}
				p, s.rest = piece{text: s.rest[:1]}, s.rest[1:]
			}
			if !yield(p) {
				return
			}
		}
	}
}

// keyword reads the longest one that is next, with its prefix and suffix. A prefix with no keyword is dropped.
func (s *scanner) keyword() (p piece) {
	p.prefix = strings.ToUpper(s.oneOf("FM", "fm", "TM", "tm"))
	for n := min(len(s.rest), len("MONTH")); n > 0 && isLetter(s.peek()); n-- {
		if p.keyword = keywords[s.rest[:n]]; p.keyword != "" {
			p.text, s.rest = s.rest[:n], s.rest[n:]
			p.suffix = s.oneOf("TH", "th", "SP")
			break
		}
	}
	return p
}

func (s *scanner) oneOf(texts ...string) string {
	for _, text := range texts {
		if rest, found := strings.CutPrefix(s.rest, text); found {
			s.rest = rest
			return text
		}
	}
	return ""
}

// Scan is to_timestamp, for a text that keeps closely to a plain pattern.
// Postgres is far more lenient, in ways that change which digits go to which field.
func Scan(text, pattern string) (int64, error) {
	const refusal Refusal = "a text or pattern that is not plain, like 2001-02-03 04:05:06 and YYYY-MM-DD HH24:MI:SS,"
	s := scanner{text}
	fields := map[string]int64{}
	separator, short := "", false
	for p := range pieces(pattern) {
		if p.keyword == "" {
			separator += p.text
			if len(fields) == 0 || !plainSeparator(separator) || s.oneOf(p.text) == "" {
				return 0, refusal
			}
			continue
		}
		name, n, isShort := s.field(p.keyword)
		if _, repeated := fields[name]; name == "" || repeated || p.prefix+p.suffix != "" || short && separator == "" {
			return 0, refusal
		}
		fields[name], separator, short = n, "", isShort
	}
	for _, name := range []string{"MM", "DD"} {
		if _, found := fields[name]; !found {
			fields[name] = 1
		}
	}
	if s.rest != "" || fields["YYYY"] == 0 || fields["MM"] == 0 || fields["DD"] == 0 {
		return 0, refusal
	}
	date, err := MakeDate(fields["YYYY"], fields["MM"], fields["DD"])
	if err != nil || fields["HH24"] > 23 || fields["MI"] > 59 || fields["SS"] > 59 {
		return 0, ErrField
	}
	return Join(date, fields["HH24"]*Hour+fields["MI"]*Minute+fields["SS"]*Second+fields["US"])
}

func plainSeparator(s string) bool {
	return s == ", " || len(s) == 1 && strings.Contains(" -/:.,_TZ", s)
}

var scannedWidths = map[string]int{"YYYY": 4, "MM": 2, "DD": 2, "HH24": 2, "MI": 2, "SS": 2, "MS": 3, "US": 6}

// field reads what a keyword stands for, and returns the field that it sets, or "" if it cannot.
// A short field has less than its full width, so a separator must follow.
func (s *scanner) field(keyword string) (name string, n int64, short bool) {
	if keyword == "MON" {
		word := scanner{s.rest[:min(len(s.rest), 3)]}
		s.rest = s.rest[len(word.rest):]
		return "MM", word.name(monthNames), true
	}
	width := scannedWidths[keyword]
	digits := scanner{s.rest[:min(len(s.rest), width)]}
	count := len(digits.rest)
	n, ok := digits.number(1, width)
	count -= len(digits.rest)
	s.rest = s.rest[count:]
	if !ok {
		return "", 0, false
	} else if keyword == "MS" || keyword == "US" {
		return "US", n * powersOfTen[6-count], count < width
	}
	return keyword, n, count < width
}
