// Package queries runs what the manual shows of GORM, sqlc, sqlx and Bun.
package queries

import (
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/glebarez/sqlite"
	"github.com/jmoiron/sqlx"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	"gorm.io/gorm"

	"github.com/freshet/freshet"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t *testing.T) *freshet.DB {
	db := must(freshet.Open(t.Context(), ":memory:", freshet.Options{}))
	t.Cleanup(func() { must(0, db.Close()) })
	must(db.SQL().Exec(`CREATE TABLE issues (id INTEGER PRIMARY KEY, project INTEGER, title TEXT UNIQUE, parent REFERENCES issues,
		created_at DATETIME, updated_at DATETIME, deleted_at DATETIME);
		INSERT INTO issues (project, title, created_at, updated_at) VALUES (7, 'first', date(), date()), (8, 'other', date(), date())`))
	return db
}

// wantLive checks that a write brings a second issue.
func wantLive[T any](t *testing.T, issues iter.Seq2[freshet.Rows[T], error], write func() error) {
	t.Helper()
	next, stop := iter.Pull2(issues)
	defer stop()
	for i, want := range []string{"first", "second.*first"} {
		if i > 0 {
			must(0, write())
		}
		list, err, _ := next()
		if got := fmt.Sprint(list.Slice()); err != nil || list.Len() != i+1 || !regexp.MustCompile(want).MatchString(got) {
			t.Fatalf("got %s and %v", got, err)
		}
	}
}

const insert = "INSERT INTO issues (project, title) VALUES (7, 'second')"

func TestGORM(t *testing.T) {
	type Issue struct {
		gorm.Model
		Project int
		Title   string
		Parent  *int
	}
	ctx, db := t.Context(), open(t)
	orm, err := gorm.Open(sqlite.Dialector{Conn: db.SQL()}, &gorm.Config{TranslateError: true})
	query := orm.Session(&gorm.Session{DryRun: true}).Where("project = ?", 7).Order("id DESC").Limit(20).Find(&[]Issue{}).Statement
	issues := freshet.Watch[Issue](ctx, db, query.SQL.String(), query.Vars...)
	must(0, err)
	wantLive(t, issues, func() error { return orm.Create(&Issue{Project: 7, Title: "second"}).Error })

	for _, c := range []struct {
		issue Issue
		want  error
	}{
		{Issue{Title: "first"}, gorm.ErrDuplicatedKey},
		{Issue{Model: gorm.Model{ID: 1}}, gorm.ErrDuplicatedKey},
		{Issue{Parent: new(99)}, gorm.ErrForeignKeyViolated},
	} {
		if err := orm.Create(&c.issue).Error; !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}

func TestSQLC(t *testing.T) {
	// These have the form that sqlc gives them.
	const ListIssues = "-- name: ListIssues :many\nSELECT id, title, created_at FROM issues WHERE project = ? ORDER BY id DESC\n"
	type ListIssuesRow struct {
		ID        int64
		Title     sql.NullString
		CreatedAt sql.NullTime
	}
	ctx, db := t.Context(), open(t)
	issues := freshet.Watch[ListIssuesRow](ctx, db, ListIssues, 7)
	wantLive(t, issues, func() error { return must(db.SQL().Prepare(insert)).QueryRow().Err() })
}

func TestSQLX(t *testing.T) {
	type Issue struct {
		ID   int
		Name string `db:"title"`
	}
	ctx, db := t.Context(), open(t)
	x := sqlx.NewDb(db.SQL(), "sqlite3")
	query, args, err := sqlx.In("SELECT id, title FROM issues WHERE project IN (?) ORDER BY id DESC", []int{6, 7})
	issues := freshet.Watch[Issue](ctx, db, query, args...)
	must(0, err)
	wantLive(t, issues, func() error { return x.QueryRowx(insert).Err() })
}

func TestBun(t *testing.T) {
	type Issue struct {
		bun.BaseModel
		ID        int `bun:",pk,autoincrement"`
		Project   int
		Title     string
		CreatedAt bun.NullTime
	}
	ctx, db := t.Context(), open(t)
	orm := bun.NewDB(db.SQL(), sqlitedialect.New())
	query := orm.NewSelect().Model((*Issue)(nil)).Where("project = ?", bun.Safe("?")).Order("id DESC").Limit(20)
	issues := freshet.Watch[Issue](ctx, db, query.String(), 7)
	wantLive(t, issues, func() error {
		_, err := orm.NewInsert().Model(&Issue{Project: 7, Title: "second"}).Exec(ctx)
		return err
	})
}

func TestTheManualShowsThisCode(t *testing.T) {
	_, section, _ := strings.Cut(string(must(os.ReadFile("../../../../docs/existing.md"))), "## Queries from other libraries")
	section, _, _ = strings.Cut(section, "\n## ")
	source := strings.Join(strings.Fields(string(must(os.ReadFile("queries_test.go")))), " ")
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(section, -1)
	for _, block := range blocks {
		if !strings.Contains(source, strings.Join(strings.Fields(block[1]), " ")) {
			t.Errorf("no test has\n%s", block[1])
		}
	}
	if len(blocks) != 4 {
		t.Errorf("the manual has %d blocks", len(blocks))
	}
}
