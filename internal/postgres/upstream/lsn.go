package upstream

import (
	"fmt"
	"strconv"
	"strings"
)

// LSN is a position in the write-ahead log of Postgres.
type LSN uint64

// ParseLSN reads an LSN as Postgres prints it.
func ParseLSN(s string) (LSN, error) {
	before, after, _ := strings.Cut(s, "/")
	high, highErr := strconv.ParseUint(before, 16, 32)
	low, lowErr := strconv.ParseUint(after, 16, 32)
	if highErr != nil || lowErr != nil {
		return 0, fmt.Errorf("%.40q is not an LSN, such as 16/B374D848", s)
	}
	return LSN(high<<32 | low), nil
}

func (l LSN) String() string { return fmt.Sprintf("%X/%X", uint32(l>>32), uint32(l)) }

// Layout is how a server divides its log, in bytes.
type Layout struct{ Page, Segment uint64 }

// The sizes of the header of a page, and of that of a segment's first page.
const pageHeader, segmentHeader = 24, 40

// End returns where the log ends if its next record would start at l. They differ by the header of a page that is still empty.
func (y Layout) End(l LSN) LSN {
	switch {
	case y.Page == 0 || y.Segment == 0:
	case uint64(l)%y.Segment == segmentHeader:
		return l - segmentHeader
	case uint64(l)%y.Page == pageHeader:
		return l - pageHeader
	}
	return l
}
