package page

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Slots holds, under each region's name, what a layout writes where that region goes.
type Slots map[string]template.HTML

// layout is a page's fixed text, before, between and after its regions.
type layout struct {
	parts []string
	// names is those of the regions, in the order of the page.
	names []string
	// id changes whenever an open page can no longer be patched.
	id string
}

const slotRule = "not in an attribute, a title, a textarea, a script, a style or a template, and in a table within a tbody"

var (
	slotPattern = regexp.MustCompile(`<!--freshet-slot-(\d+)-->`)
	// misplaced matches text that ends where the script could not find a region: in a tag, in an
	// element whose content is not part of the page, or where the parser would add a tbody around the rows.
	misplaced = regexp.MustCompile(`(?is)<[a-z][^<>]*$|<(title|textarea|script|style|template|noscript|table)\b[^>]*>[^<]*$`)
)

func newLayout(render func(Slots) Component, regions Regions) (*layout, error) {
	if render == nil {
		return nil, errors.New("a page needs a Layout")
	}
	names, slots := slices.Sorted(maps.Keys(regions)), Slots{}
	for i, name := range names {
		slots[name] = template.HTML(fmt.Sprintf("<!--freshet-slot-%d-->", i))
		if regions[name] == (Region{}) {
			return nil, fmt.Errorf("the region %q is a zero Region", name)
		}
	}
	text, err := toString(render(slots))
	if err != nil {
		return nil, fmt.Errorf("render the layout: %w", err)
	}

	sum := sha256.Sum256([]byte(text + scriptID + strings.Join(names, "\x00")))
	l := &layout{parts: slotPattern.Split(text, -1), id: fmt.Sprintf("%x", sum[:6])}
	for i, match := range slotPattern.FindAllStringSubmatch(text, -1) {
		if n, err := strconv.Atoi(match[1]); err == nil && n < len(names) && !misplaced.MatchString(l.parts[i]) {
			l.names = append(l.names, names[n])
		}
	}
	for _, name := range names {
		if !slices.Contains(l.names, name) {
			return nil, fmt.Errorf("the layout must write the slot %q unescaped, where an element could stand: "+
				slotRule, name)
		}
	}
	if len(l.names) != len(l.parts)-1 {
		return nil, errors.New("the layout writes a slot where no element could stand")
	}
	return l, nil
}
