package main

import (
	"errors"
	"log"
	"net/http"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// rooms is ordinary GORM code. It tells no page of a change: the live queries do that.
type rooms struct{ orm *gorm.DB }

// An action is a form that user has posted. Each has one field, name.
type action func(r *http.Request, user, name string) error

// A refusal is an error that the user may read.
type refusal string

func (r refusal) Error() string { return string(r) }

func (a rooms) create(r *http.Request, user, name string) error {
	return a.orm.WithContext(r.Context()).Create(&Room{Name: name, Owner: user, Members: []Member{{User: user}}}).Error
}

func (a rooms) invite(r *http.Request, user, name string) error {
	return a.asOwner(r, user, func(tx *gorm.DB, room Room) error {
		return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&Member{RoomID: room.ID, User: name}).Error
	})
}

func (a rooms) remove(r *http.Request, user, name string) error {
	return a.asOwner(r, user, func(tx *gorm.DB, room Room) error {
		if name == room.Owner {
			return refusal("The owner cannot leave.")
		}
		return tx.Delete(&Member{RoomID: room.ID, User: name}).Error
	})
}

// asOwner runs change in a transaction, if user owns the room in the request's path.
func (a rooms) asOwner(r *http.Request, user string, change func(*gorm.DB, Room) error) error {
	return a.orm.WithContext(r.Context()).Transaction(func(tx *gorm.DB) error {
		var room Room
		if found := tx.Find(&room, "id = ? AND owner = ?", r.PathValue("room"), user); found.Error != nil {
			return found.Error
		} else if found.RowsAffected == 0 {
			return refusal("Only the room's owner may do that.")
		}
		return change(tx, room)
	})
}

// serve runs the action, and answers with its outcome.
func (act action) serve(w http.ResponseWriter, r *http.Request, user string) {
	name := strings.TrimSpace(r.FormValue("name"))
	if name == "" {
		http.Error(w, "Give a name.", http.StatusBadRequest)
		return
	}
	err := act(r, user, name)
	if refused, ok := errors.AsType[refusal](err); ok {
		http.Error(w, refused.Error(), http.StatusForbidden)
	} else if err != nil {
		log.Print(err)
		http.Error(w, "That did not work.", http.StatusInternalServerError)
	}
}
