// Package conninfo reads the address of a Postgres database as psql does: a URL or keywords, the PG* variables, and the files of
// services, passwords and certificates. The driver knows most of the keywords, and would send the rest to the server as settings.
package conninfo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const connectTimeout = 10 * time.Second

// Address is a database of Postgres, and how to log in. It never prints the password.
type Address struct {
	text       string
	user, name string
}

// strayAt finds a URL in which what ends the host comes before the @ that ends the password. Part of that would be shown as a name.
var strayAt = regexp.MustCompile(`^[a-z]+://[^/?#]*([/#][^?]*|\?[^=]*)@`)

// errInvalid stands for the driver's errors, which quote the text.
var errInvalid = errors.New("this is not a valid address: give postgres://USER@HOST:5432/DATABASE, " +
	"with any / ? # @ or % in a password percent-encoded, and check the options and files that it names")

// Parse checks an address.
func Parse(text string) (*Address, error) {
	if strayAt.MatchString(text) {
		return nil, errInvalid
	}
	a := &Address{text: text}
	config, err := a.Config()
	if err != nil {
		return nil, err
	}
	_, host := pgconn.NetworkAddress(config.Host, config.Port)
	a.user, a.name = config.User, config.User+"@"+host+"/"+cmp.Or(config.Database, config.User)
	return a, nil
}

func (a *Address) String() string { return a.name }

// User returns the role that it logs in as.
func (a *Address) User() string { return a.user }

// Config returns the settings for one connection. It reads the files again, so that a password or a certificate can be rotated.
func (a *Address) Config() (*pgconn.Config, error) {
	text := a.text
	config, err := pgconn.ParseConfig(text)
	if dir := os.Getenv("PGSYSCONFDIR"); err != nil && dir != "" {
		text = with(text, "servicefile", filepath.Join(dir, "pg_service.conf"))
		config, err = pgconn.ParseConfig(text)
	}
	if err != nil {
		return nil, errInvalid
	}
	given := takeKeywords(config)
	if list := given["hostaddr"]; list != "" && !hasHostNames(config, strings.Count(list, ",")+1) {
		if config, err = pgconn.ParseConfig(with(text, "host", list)); err != nil {
			return nil, errInvalid
		}
		takeKeywords(config)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	return config, given.apply(config)
}

// with returns an address in which a keyword has a value, whatever it had.
func with(text, keyword, value string) string {
	if !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://") {
		return fmt.Sprintf("%s %s='%s'", text, keyword, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value))
	}
	base, options, _ := strings.Cut(text, "?")
	added := keyword + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	return base + "?" + strings.TrimPrefix(strings.TrimSuffix(options, "&")+"&"+added, "&")
}

// Override gives a session some settings, whatever the address says of them in any letter case.
func Override(config *pgconn.Config, settings map[string]string) {
	for ours := range settings {
		maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return strings.EqualFold(name, ours) })
	}
	maps.Copy(config.RuntimeParams, settings)
}

// Cause returns in a few words why a connection could not be made.
func Cause(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	} else if e, ok := errors.AsType[*net.OpError](err); ok {
		return e.Err.Error()
	} else if e, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = e.Unwrap()
	}
	return strings.Join(strings.Fields(err.Error()), " ")
}
