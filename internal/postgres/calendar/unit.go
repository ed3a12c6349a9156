package calendar

import "strings"

// Unit is a unit of time.
type Unit uint8

// The units, from the smallest. The zero Unit is none.
const (
	Microseconds Unit = iota + 1
	Milliseconds
	Seconds
	Minutes
	Hours
	Days
	Weeks
	Months
	Quarters
	Years
	Decades
	Centuries
	Millennia
)

var units = [...]struct {
	micros, months int64
	names          string
}{
	Microseconds: {micros: 1, names: "us usec usecs usecond useconds microsecon"},
	Milliseconds: {micros: Millisecond, names: "ms msec msecs msecond mseconds millisecon"},
	Seconds:      {micros: Second, names: "s sec secs second seconds"},
	Minutes:      {micros: Minute, names: "m min mins minute minutes"},
	Hours:        {micros: Hour, names: "h hr hrs hour hours"},
	Days:         {micros: Day, names: "d day days"},
	Weeks:        {micros: 7 * Day, names: "w week weeks"},
	Months:       {months: 1, names: "mon mons month months"},
	Quarters:     {months: 3, names: "qtr quarter"},
	Years:        {months: 12, names: "y yr yrs year years"},
	Decades:      {months: 120, names: "dec decs decade decades"},
	Centuries:    {months: 1200, names: "c cent century centuries"},
	Millennia:    {months: 12000, names: "mil mils millennia millennium"},
}

var unitsByName = func() map[string]Unit {
	named := map[string]Unit{}
	for u, facts := range units {
		for name := range strings.FieldsSeq(facts.names) {
			named[name] = Unit(u)
		}
	}
	return named
}()

// UnitNamed returns the unit that has a name, in any case, or 0. Like Postgres, it reads only ten letters.
func UnitNamed(name string) Unit { return unitsByName[Lower(name[:min(len(name), 10)])] }

// Micros returns the length of a unit up to a week, and 0 for a longer one.
func (u Unit) Micros() int64 { return units[u].micros }

// Months returns the length of a unit from a month up, and 0 for a shorter one.
func (u Unit) Months() int64 { return units[u].months }

// Lower lowers the letters of ASCII alone, so that no other letter, such as the kelvin sign, spells a keyword.
func Lower(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}
