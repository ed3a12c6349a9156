package driver

import (
	"errors"
	"testing"
	"time"

	dialect "github.com/glebarez/sqlite"
	"github.com/jmoiron/sqlx"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

func TestSQLX(t *testing.T) {
	type issue struct {
		ID     int
		Title  string
		Closed bool
		Due    *time.Time
	}
	plain, _ := open(t, "CREATE TABLE issue(id INTEGER PRIMARY KEY, title TEXT, closed BOOLEAN, due DATETIME)")
	db := sqlx.NewDb(plain, "sqlite3")
	due := time.Now()
	tx := db.MustBegin()
	must(tx.NamedExec("INSERT INTO issue(id, title, closed, due) VALUES (:id, :title, :closed, :due)", []issue{
		{1, "a", true, &due}, {2, "b", false, nil}, {3, "c", false, nil},
	}))
	must(0, tx.Commit())

	query, args, err := sqlx.In("SELECT * FROM issue WHERE id IN (?) ORDER BY id", []int{1, 2})
	must(0, err)
	var got []issue
	must(0, db.Select(&got, query, args...))
	if len(got) != 2 || !got[0].Closed || !got[0].Due.Equal(due) || got[1].Due != nil {
		t.Errorf("got %+v", got)
	}
	var title string
	must(0, must(db.Preparex("SELECT title FROM issue WHERE id = ?")).Get(&title, 3))
	if title != "c" {
		t.Errorf("got %q", title)
	}
}

type Author struct {
	gorm.Model
	Name  string `gorm:"uniqueIndex"`
	Books []Book `gorm:"constraint:OnDelete:CASCADE"`
}

type Book struct {
	ID       uint
	AuthorID uint
	Title    string
}

// revisedBook makes AutoMigrate add a column and rebuild the table.
type revisedBook struct {
	ID       uint
	AuthorID uint
	Title    string `gorm:"not null;default:untitled"`
	Pages    int
}

func (revisedBook) TableName() string { return "books" }

func TestGORM(t *testing.T) {
	for _, prepare := range []bool{false, true} {
		plain, _ := open(t, "")
		db := must(gorm.Open(dialect.Dialector{Conn: plain}, &gorm.Config{PrepareStmt: prepare, Logger: logger.Discard}))
		must(0, db.AutoMigrate(&Author{}, &Book{}))
		must(0, db.AutoMigrate(&Author{}, &Book{}))

		author := Author{Name: "Ann", Books: []Book{{Title: "One"}, {Title: "Two"}}}
		must(0, db.Create(&author).Error)
		must(0, db.Model(&author).Update("name", "Anne").Error)
		must(0, db.Transaction(func(tx *gorm.DB) error {
			_ = tx.Transaction(func(tx *gorm.DB) error {
				return errors.Join(tx.Delete(&author).Error, errors.New("undo"))
			})
			return tx.Create(&Book{AuthorID: author.ID, Title: "Three"}).Error
		}))
		must(0, db.AutoMigrate(&revisedBook{}))

		var got Author
		must(0, db.Preload("Books").First(&got, author.ID).Error)
		if got.Name != "Anne" || len(got.Books) != 3 || !got.CreatedAt.Equal(author.CreatedAt) {
			t.Errorf("got %+v", got)
		}
	}
}

// revisedAuthor makes AutoMigrate rebuild the table, to add the constraint.
type revisedAuthor struct {
	gorm.Model
	Name string `gorm:"check:name <> ''"`
}

func (revisedAuthor) TableName() string { return "authors" }

func TestGORMRebuildsAParentAndKeepsItsChildren(t *testing.T) {
	for name, migrate := range map[string]func(*gorm.DB) error{
		"AutoMigrate": func(db *gorm.DB) error { return db.AutoMigrate(&revisedAuthor{}) },
		"in a transaction": func(db *gorm.DB) error {
			return db.Transaction(func(tx *gorm.DB) error { return tx.AutoMigrate(&revisedAuthor{}) })
		},
	} {
		for _, prepare := range []bool{false, true} {
			plain, _ := open(t, "CREATE TABLE notes(author REFERENCES authors(id) ON DELETE SET NULL)")
			db := must(gorm.Open(dialect.Dialector{Conn: plain}, &gorm.Config{PrepareStmt: prepare, Logger: logger.Discard}))
			must(0, db.AutoMigrate(&Author{}, &Book{}))
			must(0, db.Create(&Author{Name: "Ann", Books: []Book{{Title: "One"}, {Title: "Two"}}}).Error)
			must(plain.Exec("INSERT INTO notes VALUES (1)"))

			must(0, migrate(db))
			const state = `SELECT sql LIKE '%CHECK%', (SELECT count(*) FROM books), (SELECT author FROM notes)
				FROM sqlite_schema WHERE name = 'authors'`
			migrated := dump(plain.Query(state))
			must(plain.Exec("DELETE FROM authors"))
			if got := migrated + dump(plain.Query(state)); got != "[1 2 1][1 0 <nil>]" {
				t.Errorf("%s, with PrepareStmt %v: got %s", name, prepare, got)
			}
		}
	}
}
