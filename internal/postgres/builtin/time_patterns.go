package builtin

import (
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/calendar"
	"github.com/freshet/freshet/internal/postgres/types"
)

func timePatternOverloads() []*Overload {
	return []*Overload{
		define("to_char(timestamp, text) text", timestampToChar("")),
		define("to_char(timestamptz, text) text", timestampToChar("UTC")),
		define("to_char(interval, text) text", func(_ *types.Type, args value.Row) (value.Value, error) {
			i, pattern := types.IntervalOf(args[0]), args[1].AsText()
			if i.Infinite() != 0 || pattern == "" {
				return value.Value{}, nil
			}
			return printedTime(i.Print(pattern))
		}),
		define("to_date(text, text) date", func(_ *types.Type, args value.Row) (value.Value, error) {
			timestamp, err := calendar.Scan(args[0].AsText(), args[1].AsText())
			return momentResult(calendar.DateOf(timestamp), err)
		}),
		define("to_timestamp(text, text) timestamptz", func(_ *types.Type, args value.Row) (value.Value, error) {
			return momentResult(calendar.Scan(args[0].AsText(), args[1].AsText()))
		}),
	}
}

func timestampToChar(zone string) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		timestamp, pattern := args[0].Int(), args[1].AsText()
		if !calendar.Finite(timestamp) || pattern == "" {
			return value.Value{}, nil
		}
		return printedTime(calendar.Print(timestamp, zone, pattern))
	}
}

func printedTime(text string, err error) (value.Value, error) {
	if err != nil {
		return value.Value{}, errOfCalendar(err)
	}
	return value.NewText(text), nil
}
