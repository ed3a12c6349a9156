package main

import (
	"github.com/glebarez/sqlite"
	"gorm.io/gorm"

	"github.com/freshet/freshet"
)

// A Room is seen only by its members. Its owner chooses them.
type Room struct {
	ID       int64
	Name     string    `gorm:"not null"`
	Owner    string    `gorm:"not null"`
	Members  []Member  `gorm:"constraint:OnDelete:CASCADE"`
	Messages []Message `gorm:"constraint:OnDelete:CASCADE"`
}

// A Member is a user's permission to read and write in a room.
type Member struct {
	RoomID int64  `gorm:"primaryKey"`
	User   string `gorm:"primaryKey;index"`
}

// A Message is written by the mutation send, in queries.sql.
type Message struct {
	ID     int64
	RoomID int64  `gorm:"not null;index"`
	Author string `gorm:"not null"`
	Body   string `gorm:"not null"`
}

// openORM returns a GORM that writes through db, so that live queries follow it, and creates the tables.
func openORM(db *freshet.DB) (*gorm.DB, error) {
	orm, err := gorm.Open(sqlite.Dialector{Conn: db.SQL()})
	if err != nil {
		return nil, err
	}
	return orm, orm.AutoMigrate(&Room{}, &Member{}, &Message{})
}
