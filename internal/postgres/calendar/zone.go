package calendar

import (
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for a machine that has no zones of its own
)

const errZone Refusal = "a time zone that is not a known name, such as UTC or Europe/Paris,"

// Zone is a time zone. The zero Zone is UTC.
type Zone struct {
	location *time.Location
	// offset is how far ahead of UTC a zone with no location is.
	offset int64
}

// abbreviations has the hours of the common ones in Postgres's default set. They come before the zones of the same names,
// so that CET has no summer time.
var abbreviations = map[string]int64{
	"z": 0, "zulu": 0, "utc": 0, "uct": 0, "ut": 0, "gmt": 0,
	"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "akst": -9, "akdt": -8, "hst": -10,
	"wet": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13,
}

// locations has those that have been loaded, by their names in lower case.
var locations sync.Map

var (
	zoneName = regexp.MustCompile(`^[a-z]{1,20}(/[a-z][a-z0-9_+-]{0,30}){0,2}$`)
	zoneWord = regexp.MustCompile(`[a-z]+`)
)

// oddWords are those in the names of zones that are not spelled with one capital.
var oddWords = strings.Fields("US GMT UTC UCT ACT LHI NSW IN GB NZ PRC ROC ROK au es of " +
	"BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo")

// ZoneNamed returns the zone that has a full name or a common abbreviation, in any case.
func ZoneNamed(name string) (Zone, error) {
	name = Lower(name)
	if hours, found := abbreviations[name]; found {
		return Zone{offset: hours * Hour}, nil
	} else if location, found := locations.Load(name); found {
		return Zone{location: location.(*time.Location)}, nil
	}
	// Go gives Local a meaning of its own. A short word may be an abbreviation, and some file systems would find its zone.
	if !zoneName.MatchString(name) || strings.HasPrefix(name, "local") || strings.HasPrefix(name, "right") || len(name) <= 3 {
		return Zone{}, errZone
	}
	location, err := time.LoadLocation(zoneWord.ReplaceAllStringFunc(name, capitalize))
	if err != nil {
		return Zone{}, errZone
	}
	locations.Store(strings.Clone(name), location)
	return Zone{location: location}, nil
}

func capitalize(word string) string {
	for _, odd := range oddWords {
		if strings.EqualFold(word, odd) {
			return odd
		}
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

// Offset returns how far the zone's clocks are ahead of UTC at a finite instant.
func (z Zone) Offset(instant int64) int64 { return z.offsetAt(FloorDiv(instant, Second)) }

func (z Zone) offsetAt(second int64) int64 {
	if z.location == nil {
		return z.offset
	}
	_, offset := time.Unix(second-UnixEpoch*(Day/Second), 0).In(z.location).Zone()
	return int64(offset) * Second
}

// Instant returns when the zone's clocks show a finite date and a time. If they show it twice, that is the later instant.
// If they skip it, it is read by the clocks as they were before.
func (z Zone) Instant(date, time int64) (int64, error) {
	if z.location == nil {
		return Join(date, time-z.offset)
	}
	// No offset reaches a day, and no zone changes twice in two days.
	const day = Day / Second
	second := date*day + time/Second
	offset := z.offsetAt(second + day)
	if z.offsetAt(second-offset/Second) != offset {
		offset = z.offsetAt(second - day)
	}
	return Join(date, time-offset)
}
