package store

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	// sqliteScheme is how other drivers and frameworks start the address of a SQLite file.
	sqliteScheme = regexp.MustCompile(`(?i)^(file:(//(localhost)?)?|(jdbc:)?sqlite3?(\+\w+)?:(//)?(file:)?|data source=)`)
	// serverScheme starts the address of any other kind of database. One letter would be a drive on Windows.
	serverScheme = regexp.MustCompile(`^\w[\w+.:-]+://`)
	// serverKeywords is in the address of a Postgres or MySQL server that has no scheme.
	serverKeywords = regexp.MustCompile(`(^|\s)(host|dbname|password)=\S+\s+\w+=|\s(host|dbname|password)=|@(tcp|unix)\(`)
	// parameters ends an address, as in app.db?mode=ro. The name "what?.db" has none.
	parameters = regexp.MustCompile(`\?&?([\w-]+([=&].*)?)?$`)
)

// parameterOptions gives the options that stand for other drivers' parameters.
var parameterOptions = []struct {
	parameter *regexp.Regexp
	option    string
}{
	{regexp.MustCompile(`timeout`), "Options.BusyTimeout (--busy-timeout)"},
	{regexp.MustCompile(`mode=ro\b|(immutable|query_only)[=(](1|on|true|yes)`), "Options.ReadOnly"},
	{regexp.MustCompile(`(foreign_keys|_fk)[=(](0|off|false|no)`), "Options.NoForeignKeys (--no-foreign-keys)"},
	{regexp.MustCompile(`synchronous|_sync=`), "Options.Synchronous"},
}

// refuseAddress fails if path is another driver's address. Taken for a file name, that would give a new,
// empty database. The error leaves out the parameters and any server's address, which may hold a password.
func refuseAddress(path string) error {
	name, query, isAddress := splitAddress(path)
	switch {
	case serverKeywords.MatchString(path) && !exists(path):
		return errors.New("the database must be a SQLite file, and not the address of a server")
	case !isAddress && serverScheme.MatchString(path):
		return fmt.Errorf("the database must be a SQLite file, and not an address that starts with %s", serverScheme.FindString(path))
	case !isAddress:
		return nil
	case exists(path) && name != Memory && !exists(name):
		return nil // a file has that very name, and no other can be meant
	}

	message := fmt.Sprintf("the database must be a file name, and not a URI or another driver's address: open %q", name)
	var options []string
	for _, known := range parameterOptions {
		if known.parameter.MatchString(query) {
			options = append(options, known.option)
		}
	}
	if len(options) > 0 {
		message += " with " + strings.Join(options, " and ")
	}
	if query != "" {
		message += "; WAL mode, foreign keys and immediate transactions need no option"
	}
	if exists(path) {
		message += "; a file has the whole address as its name, so if that is the database, rename it with its -wal and -shm files"
	}
	return errors.New(message)
}

// splitAddress returns the path that an address means, and its parameters in lower case.
func splitAddress(path string) (name, query string, isAddress bool) {
	scheme := sqliteScheme.FindString(path)
	name = path[len(scheme):]
	if at := parameters.FindStringIndex(name); at != nil && !inDirectoryName(name, at[0]) {
		name, query = name[:at[0]], name[at[0]+1:]
	}
	if scheme != "" {
		name = unescaped(name)
		name, _, _ = strings.Cut(name, ";") // after which .NET has its parameters
	}
	query = strings.ToLower(unescaped(query))
	inMemory := strings.HasPrefix(strings.ToLower(name), ":memory") || slices.Contains(strings.Split(query, "&"), "mode=memory")
	if inMemory || name == "" {
		name = Memory
	}
	return name, query, name != path && !serverScheme.MatchString(name)
}

// inDirectoryName reports whether the byte at an offset of path is in the name of a directory that exists.
func inDirectoryName(path string, offset int) bool {
	end := strings.IndexByte(path[offset:], '/')
	return end >= 0 && exists(path[:offset+end+1])
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
