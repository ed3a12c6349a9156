package shell

import (
	"io"
	"iter"
	"strings"
	"unicode"

	"github.com/sqlc-dev/meyer/parser"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// entry is SQL, or a command with its argument.
type entry struct {
	text string
	line int // of the input, where it starts
}

// input gathers lines into entries.
type input struct {
	lines []string
	sql   sqlite.Lines
	count int // of all lines so far
	// inTrigger is how many of the lines are known to end in a trigger's body, after one of its statements.
	inTrigger int
	// postgres says whose SQL it is.
	postgres bool
}

// add takes a line without its newline, and reports whether it completes an entry.
func (in *input) add(line string) bool {
	line, atRest := in.sql.Add(line)
	in.lines, in.count = append(in.lines, line), in.count+1
	if command, argument := splitCommand(line); len(in.lines) == 1 && command != "" {
		if in.postgres {
			return !takesQuery(command) || !unfinishedOnReplica(argument)
		}
		return !takesQuery(command) || !unfinished(argument)
	}
	if in.postgres {
		mayEnd := len(in.lines) == 1 || strings.Contains(line, ";") || strings.Contains(line, "*/")
		return mayEnd && endsStatement(strings.Join(in.lines, "\n"))
	}
	if len(in.lines) > 1 && !atRest { // so that a long statement is not scanned again for each of its lines
		return false
	}
	// The newline ends any comment after the semicolon.
	text := strings.Join(in.lines[in.inTrigger:], "\n") + "\n"
	if in.inTrigger > 0 {
		text = "CREATE TRIGGER;" + text
	}
	if sqlite.IsComplete(text) || atRest && sqlite.IsBlank(text) {
		return true
	} else if atRest {
		in.inTrigger = len(in.lines)
	}
	return false
}

func (in *input) take() entry {
	e := entry{strings.Join(in.lines, "\n"), in.count - len(in.lines) + 1}
	*in = input{count: in.count, postgres: in.postgres}
	return e
}

// entries yields those of a script, of which the last need not be complete. An error ends it.
func entries(script io.Reader, postgres bool) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		pending := input{postgres: postgres}
		for line, err := range lines(script) {
			if err != nil {
				yield(entry{}, err)
				return
			} else if pending.add(line) && !yield(pending.take(), nil) {
				return
			}
		}
		if len(pending.lines) > 0 {
			yield(pending.take(), nil)
		}
	}
}

// splitCommand returns the command that text starts with, if any, and text with
// spaces in its place, so that positions stay the same.
func splitCommand(text string) (command, rest string) {
	trimmed := strings.TrimLeft(text, " \t")
	if !strings.HasPrefix(trimmed, ".") {
		return "", text
	}
	end := strings.IndexFunc(trimmed, func(r rune) bool { return unicode.IsSpace(r) || r == ';' })
	if end < 0 {
		end = len(trimmed)
	}
	return trimmed[:end], strings.Repeat(" ", len(text)-len(trimmed)+end) + trimmed[end:]
}

func takesQuery(command string) bool { return command == ".watch" || command == ".explain" }

// unfinished reports whether a query that has no semicolon plainly goes on in the next line.
func unfinished(sql string) bool {
	if sqlite.IsComplete(sql) {
		return false
	}
	if sqlite.IsBlank(sql) || !sqlite.IsComplete(sql+"\n;") {
		return true
	}
	_, err := parser.ParseString(sql)
	return err != nil && strings.Contains(err.Error(), "incomplete input")
}

// oneLine joins lines into one that means the same, or returns them as they are if a string or a comment forbids it.
func oneLine(lines []string) []string {
	trimmed := make([]string, len(lines))
	for i, line := range lines {
		if i < len(lines)-1 && !sqlite.IsComplete("SELECT "+line+";") {
			return lines
		}
		trimmed[i] = strings.TrimSpace(line)
	}
	return []string{strings.Join(trimmed, " ")}
}
