package freshet_test

import (
	"database/sql"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

const events = "CREATE TABLE event (at DATETIME UNIQUE); CREATE VIEW recent AS SELECT * FROM event; CREATE TABLE other (at DATETIME)"

func TestTimesThatModerncWroteAreNotMissedInSilence(t *testing.T) {
	now := time.Now()
	f := fixture.Empty(t)
	f.Exec(events)
	early := f.SubscribeAs(freshet.Incremental, "SELECT count(*) FROM event WHERE at = ?", now)
	f.Exec("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) INSERT INTO event SELECT NULL FROM n")
	fixture.Execute(t, fixture.Plain(t, f.Path), "UPDATE event SET at = ? WHERE rowid = 250", now)

	_, errEarly := early.Latest(f.Ctx)
	_, errInsert := f.SQL().Exec("INSERT INTO event VALUES (?)", now)
	_, errView := f.SQL().Exec("SELECT * FROM recent WHERE at > ?", sql.NullTime{Time: now, Valid: true})
	_, errLive := f.Subscribe(f.Ctx, "SELECT * FROM event WHERE at < :at", sql.Named("at", &now))
	for _, err := range []error{errEarly, errInsert, errView, errLive} {
		fixture.WantMessage(t, err, "event.at", "modernc.org/sqlite", "Options.TimeFormat to TimeString")
	}
	f.Exec("INSERT INTO other VALUES (?)", now)

	matching := fixture.Open(t, f.Path, freshet.Options{TimeFormat: freshet.TimeString})
	fixture.WantJSON(t, matching.Rows(matching.SubscribeAs(freshet.Incremental, "SELECT rowid FROM event WHERE at = ?", now)), "[[250]]")
	_, err := matching.SQL().Exec("INSERT INTO event VALUES (?)", now)
	fixture.WantMessage(t, err, "UNIQUE")

	f.Exec("UPDATE event SET at = NULL")
	f.Exec("INSERT INTO event VALUES (?)", now)
	fixture.WantJSON(t, f.Rows(early), "[[1]]")
}

func TestStoredTimesAreFoundAtEitherEndOfATable(t *testing.T) {
	for _, table := range []string{"(id INTEGER PRIMARY KEY, at TEXT)", "(id PRIMARY KEY, at TIMESTAMP) WITHOUT ROWID"} {
		for _, id := range []int{1, 999} {
			f := fixture.Empty(t)
			f.Exec("CREATE TABLE event " + table + "; WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 999) " +
				"INSERT INTO event SELECT i, CURRENT_TIMESTAMP FROM n")
			const query = "SELECT * FROM Event WHERE at = ?"
			f.Exec(query, time.Now())
			fixture.Execute(t, fixture.Plain(t, f.Path), "UPDATE event SET at = ? WHERE id = ?", time.Unix(1e9, 0).UTC(), id)
			_, err := f.SQL().Exec(query, time.Now())
			fixture.WantMessage(t, err, "2001-09-09 01:46:40 +0000 UTC")
		}
	}
}

func TestEachTimeFormatIsWrittenAndRead(t *testing.T) {
	at := time.Date(2027, 1, 2, 3, 4, 5, 0, time.FixedZone("CET", 3600))
	for format, want := range map[freshet.TimeFormat]string{
		freshet.TimeDefault: "2027-01-02 03:04:05+01:00", freshet.TimeSQLite: "2027-01-02 03:04:05+01:00",
		freshet.TimeString: "2027-01-02 03:04:05 +0100 CET", freshet.TimeRFC3339: "2027-01-02T03:04:05+01:00",
		freshet.TimeUnix: "1798855445", freshet.TimeUnixMilli: "1798855445000",
	} {
		f := fixture.EmptyWith(t, freshet.Options{TimeFormat: format})
		f.Exec(events+"; INSERT INTO event VALUES (?)", at)
		fixture.Must(t, f.Apply(f.Ctx, f.MustFeed("CREATE TABLE fed (at DATETIME PRIMARY KEY)").Add(at)))
		var text string
		var scanned time.Time
		fixture.Must(t, f.SQL().QueryRow("SELECT at || '', at FROM event JOIN fed USING (at)").Scan(&text, &scanned))
		rows, err := freshet.Decode[struct{ At time.Time }](f.MustRead("SELECT at FROM event WHERE at = ?", at))
		if fixture.Must(t, err); text != want || !scanned.Equal(at) || len(rows) != 1 || !rows[0].At.Equal(at) {
			t.Errorf("format %d: stored %s, scanned %v and decoded %v", format, text, scanned, rows)
		}
	}
}

func TestWhatOtherDriversScanFromATimeScansHere(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec(events)
	at := time.Unix(1.7e9, 0).UTC()
	for stored, want := range map[any]time.Time{
		int64(1.7e9): at, int64(1.7e12): at, int64(1.7e12) + 5: at.Add(5 * time.Millisecond), int64(0): time.Unix(0, 0).UTC(),
		"2023-11-14 22:13:20 UTC": at, "2023-11-14 22:13:20 +0000 UTC": at, "2023-11-14T22:13:20Z": at,
		"2023-11-14 22:13:20 +0000 UTC m=+0.1": at, "0000-00-00 00:00:00": {}, "0000-00-00": {}, "0001-01-01 00:00:00 +0000 UTC": {},
	} {
		f.Exec("DELETE FROM event; INSERT INTO event VALUES (?)", stored)
		var plain time.Time
		var pointer *time.Time
		var null sql.NullTime
		fixture.Must(t, f.SQL().QueryRow("SELECT at, at, at FROM event").Scan(&plain, &pointer, &null))
		fixture.WantEqual(t, []time.Time{plain, *pointer, null.Time}, []time.Time{want, want, want})
		if number, isNumber := stored.(int64); isNumber {
			var integer int64
			var nullable sql.NullInt64
			var anything any
			fixture.Must(t, f.SQL().QueryRow("SELECT at, at, at FROM event").Scan(&integer, &nullable, &anything))
			fixture.WantJSON(t, []any{integer, nullable.Int64, anything}, fixture.ToJSON(t, []int64{number, number, number}))
		}
	}
}

func TestAScannedTimeEqualsItsOwnRow(t *testing.T) {
	f := fixture.EmptyWith(t, freshet.Options{TimeFormat: freshet.TimeString})
	f.Exec(events)
	for _, zone := range []*time.Location{
		time.UTC, time.FixedZone("CET", 3600), time.FixedZone("GMT", 0), time.FixedZone("", 19800), time.FixedZone("-03", -10800),
	} {
		fixture.Execute(t, fixture.Plain(t, f.Path), "DELETE FROM event; INSERT INTO event VALUES (?)", time.Unix(1e9, 5).In(zone))
		var at time.Time
		fixture.Must(t, f.SQL().QueryRow("SELECT at FROM event").Scan(&at))
		_, err := f.SQL().Exec("INSERT INTO event VALUES (?)", at)
		fixture.WantMessage(t, err, "UNIQUE")
	}
}

func TestStoredTimesAreFoundAfterAMigration(t *testing.T) {
	f := fixture.Empty(t)
	fixture.Execute(t, fixture.Plain(t, f.Path), events+"; INSERT INTO event VALUES (?)", time.Now())
	f.Exec("INSERT INTO other VALUES (?)", time.Now())
	f.Exec("ALTER TABLE event RENAME TO renamed")
	_, err := f.SQL().Exec("SELECT * FROM renamed WHERE at = ?", time.Now())
	fixture.WantMessage(t, err, "renamed.at")
}

func TestAPastedTimeIsOnlyText(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE comment (body TEXT, at DATETIME); INSERT INTO comment (body) VALUES ('hello')")
	sub := f.SubscribeAs(freshet.Incremental, "SELECT count(body) FROM comment WHERE at IS NOT ?", time.Now())
	for _, body := range []string{time.Now().String(), "2027-01-02 03:04:05 +0100 it crashed"} {
		fixture.Execute(t, fixture.Plain(t, f.Path), "INSERT INTO comment (body) VALUES (?)", body)
		f.Exec("INSERT INTO comment (at) VALUES (?)", time.Now())
	}
	fixture.WantJSON(t, f.Rows(sub), "[[3]]")
}
