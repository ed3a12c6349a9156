// Command pocketbase is PocketBase with one collection that is open to all, for the comparison in the directory above. Its last
// argument is the directory for its data. It has the same SQLite as Freshet, commits as durably, and keeps no log of requests.
package main

import (
	"log"
	"log/slog"
	"net"
	"os"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	_ "github.com/pocketbase/pocketbase/migrations"
)

// pragmas are PocketBase's own, but for synchronous.
const pragmas = "?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=journal_size_limit(200000000)" +
	"&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)&_pragma=temp_store(MEMORY)&_pragma=cache_size(-32000)"

func main() { log.Fatal(serve(os.Args[len(os.Args)-1])) }

func serve(dir string) error {
	app := core.NewBaseApp(core.BaseAppConfig{
		DataDir:   dir,
		DBConnect: func(path string) (*dbx.DB, error) { return dbx.Open("sqlite", path+pragmas) },
	})
	if err := app.Bootstrap(); err != nil {
		return err
	}
	settings := app.Settings()
	settings.Logs.MaxDays = 0
	if err := app.Save(settings); err != nil {
		return err
	}
	messages := core.NewBaseCollection("message")
	messages.Fields.Add(&core.NumberField{Name: "room"}, &core.TextField{Name: "body"})
	messages.AddIndex("message_by_room", false, "room", "")
	messages.ListRule, messages.ViewRule, messages.CreateRule = new(""), new(""), new("")
	if err := app.Save(messages); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Listener, e.InstallerFunc = listener, nil
		slog.New(slog.NewJSONHandler(os.Stderr, nil)).Info("listening", "url", "http://"+listener.Addr().String())
		return e.Next()
	})
	return apis.Serve(app, apis.ServeConfig{HttpAddr: listener.Addr().String()})
}
