package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/freshet/freshet/bench/internal/engine"
	"github.com/freshet/freshet/bench/internal/measure"
)

// The chart's geometry, in pixels.
const (
	chartWidth  = 860
	chartMargin = 16
	chartTop    = 84
	namesRight  = 200
	panelWidth  = 330
	longestBar  = 250
	barHeight   = 12
	barPitch    = 16
	groupPitch  = 4*barPitch + 16
)

// clipAt bounds a bar as a multiple of the second longest in its group, so that one outlier does not flatten the rest.
const clipAt = 1.5

// One set of colors reads on both light and dark pages, whose theme an image cannot see.
const chartStyle = `<style>
text { font: 12px -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #747d87 }
.title { font-size: 15px; font-weight: 600 }
.head { font-size: 13px; font-weight: 600 }
.ours { font-weight: 600; fill: #2f81f7 }
.peer { fill: #8b949e }
line { stroke: #8b949e; stroke-opacity: 0.3 }
</style>
`

var (
	charted    = slices.Concat([]string{engine.Fed}, Peers)
	chartNames = []string{"Freshet", "Zero", "Rindle (wasm)", "TanStack DB"}
)

// Chart draws the time per write on the headline views, as SVG with no background.
func (r *Results) Chart() string {
	const title = "Microseconds from a write to the new result (shorter is better)"
	panels := []struct{ measure, title string }{
		{measure.Hit, "Writes that change the result"},
		{measure.Mixed, "Writes spread over all tables"},
	}
	height := chartTop + len(headline)*groupPitch + 16

	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`+"\n",
		chartWidth, height)
	b.WriteString("<title>" + title + "</title>\n" + chartStyle)
	writeText(&b, chartMargin, 26, `class="title"`, title)
	for i, panel := range panels {
		writeText(&b, float64(namesRight+10+i*panelWidth), chartTop-20, `class="head"`, panel.title)
	}
	for i, view := range headline {
		top := chartTop + i*groupPitch
		fmt.Fprintf(&b, `<line x1="%d" x2="%d" y1="%d" y2="%[3]d"/>`+"\n", chartMargin, chartWidth-chartMargin, top-10)
		writeText(&b, chartMargin, top+10, `class="head"`, view)
		for j, name := range chartNames {
			writeText(&b, namesRight, top+j*barPitch+10, `text-anchor="end"`+emphasis(j), name)
		}
		for j, panel := range panels {
			r.writeBars(&b, cell{view, panel.measure}, float64(namesRight+10+j*panelWidth), top)
		}
	}
	writeText(&b, chartMargin, height-10, "",
		"Each group has its own linear scale, and a broken bar runs past it. Each peer is shown with its best plan.")
	b.WriteString("</svg>\n")
	return b.String()
}

func (r *Results) writeBars(b *strings.Builder, c cell, left float64, top int) {
	var figures []float64
	for _, name := range charted {
		figures = append(figures, r.figure(name, c))
	}
	sorted := slices.Sorted(slices.Values(figures)) // NaNs come first.
	full := sorted[len(sorted)-1]
	if limit := clipAt * sorted[len(sorted)-2]; limit < full {
		full = limit
	}
	for i, figure := range figures {
		y := top + i*barPitch
		class, width := "peer", 0.0
		if i == 0 {
			class = "ours"
		}
		bar := func(x, width float64) {
			fmt.Fprintf(b, `<rect class="%s" x="%.1f" y="%d" width="%.1f" height="%d"/>`+"\n", class, left+x, y, width, barHeight)
		}
		switch {
		case math.IsNaN(figure):
		case figure > full:
			width = longestBar
			bar(0, longestBar-22)
			bar(longestBar-18, 7)
			bar(longestBar-7, 7)
		default:
			width = max(1, longestBar*figure/full)
			bar(0, width)
		}
		writeText(b, left+width+6, y+10, emphasis(i), number(figure))
	}
}

// emphasis marks the text of the first engine, which is Freshet.
func emphasis(position int) string {
	if position == 0 {
		return ` class="ours"`
	}
	return ""
}

func writeText(b *strings.Builder, x float64, y int, attributes, text string) {
	fmt.Fprintf(b, `<text x="%.1f" y="%d" %s>%s</text>`+"\n", x, y, strings.TrimSpace(attributes), text)
}
