package store

import (
	"os"
	"runtime"
	"strings"
	"testing"
)

func TestAnotherDriversAddressIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for address, want := range map[string]string{
		"app.db?_busy_timeout=5000":                    `open "app.db" with Options.BusyTimeout (--busy-timeout);`,
		"app.db?_pragma=foreign_keys%280%29&_loc=A/B":  `open "app.db" with Options.NoForeignKeys (--no-foreign-keys);`,
		"app.db?_fk=1&_journal_mode=WAL&_key=password": `open "app.db"; WAL mode`,
		"./app.db?mode=ro&_pragma=synchronous(NORMAL)": `open "./app.db" with Options.ReadOnly and Options.Synchronous;`,
		"app.db?":                              `open "app.db"`,
		"app.db?&_fk":                          `open "app.db"`,
		"file:app.db":                          `open "app.db"`,
		"FILE:my%20app.db":                     `open "my app.db"`,
		"file:///srv/app.db?cache=shared":      `open "/srv/app.db"`,
		"file://localhost/srv/app.db":          `open "/srv/app.db"`,
		"sqlite:app.db":                        `open "app.db"`,
		"sqlite3://app.db":                     `open "app.db"`,
		"jdbc:sqlite:file:app.db":              `open "app.db"`,
		"Data Source=app.db;Password=password": `open "app.db"`,
		"file::memory:?cache=shared":           `open ":memory:"`,
		":memory:?cache=shared":                `open ":memory:"`,
		"file:test?mode=memory":                `open ":memory:"`,
		":MEMORY:":                             `open ":memory:"`,
		":memory":                              `open ":memory:"`,
		"file:":                                `open ":memory:"`,
		"postgres://app:password@host/app?sslmode=deny":  "an address that starts with postgres://",
		"sqlite3://app.db?x-no-tx-wrap=true":             `open "app.db";`,
		"host=localhost dbname=app password=s":           "address of a server",
		"app:password@tcp(host:3306)/app?parseTime=true": "address of a server",
		"libsql://host": "an address that starts with libsql://",
	} {
		_, err := Open(t.Context(), address, Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "password") {
			t.Errorf("%s: got %v, want %s", address, err, want)
		}
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("these were made: %v", files)
	}
}

func TestAFileNamedLikeAnAddressOpensUnlessAnotherMayBeMeant(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("these names are illegal")
	}
	t.Chdir(t.TempDir())
	try := func(path string) error {
		s, err := Open(t.Context(), path, Options{Synchronous: "OFF"})
		if err != nil {
			return err
		}
		return s.Close()
	}
	const odd = "app.db?mode=rwc"
	for _, err := range []error{os.WriteFile(odd, nil, 0o600), try(odd), os.Mkdir("a?b=c", 0o700), try("a?b=c/new.db"), try("app.db")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := try(odd); err == nil || !strings.Contains(err.Error(), "rename it") {
		t.Errorf("beside app.db, got %v", err)
	}
}
