package conninfo

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet/internal/postgres/pgtest"
)

func configOf(text string) (*pgconn.Config, error) {
	a, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return a.Config()
}

func TestAServerGetsNoKeywordAsASetting(t *testing.T) {
	pg := pgtest.Start(t)
	t.Setenv("PGTZ", "Asia/Tokyo")
	t.Setenv("PGGSSENCMODE", "prefer")
	login := fmt.Sprintf("port=%d user=postgres password=%s ", pg.Port, pgtest.Password)
	for keywords, want := range map[string]string{
		`host=name.invalid hostaddr=127.0.0.1 require_auth=scram-sha-256 channel_binding=prefer connect_timeout=5 client_encoding=LATIN1
		 options='-c work_mem=5MB' fallback_application_name=spare keepalives=1 keepalives_idle=5 keepalives_interval=5 keepalives_count=2
		 tcp_user_timeout=1234 replication=database gssencmode=disable sslmode=prefer requiressl=0 sslnegotiation=postgres sslcompression=1
		 sslkeylogfile=unused sslcertmode=allow sslsni=1 requirepeer=nobody ssl_min_protocol_version=TLSv1.3
		 ssl_max_protocol_version=TLSv1.3 min_protocol_version=3.0 max_protocol_version=latest krbsrvname=postgres
		 gsslib=gssapi gssdelegation=0 target_session_attrs=read-write
		 load_balance_hosts=random sslcrl=''`: "application_name=spare work_mem=5120",
		"hostaddr=127.0.0.1 application_name=a fallback_application_name=b": "application_name=a",
		"host=127.0.0.1 require_auth=md5":                                   "require_auth",
		"host=127.0.0.1 channel_binding=require":                            "channel",
		"host=127.0.0.1 requiressl=1":                                       "refused TLS",
	} {
		config, err := configOf(login + keywords)
		if err != nil {
			t.Fatal(keywords, err)
		}
		conn, err := pgconn.ConnectConfig(t.Context(), config)
		if err != nil {
			if !strings.Contains(Cause(err), want) {
				t.Errorf("%s: got %v", keywords, err)
			}
			continue
		}
		const sql = "SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings WHERE source = 'client'"
		result := conn.ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
		if conn.Close(t.Context()); result.Err != nil || string(result.Rows[0][0]) != want {
			t.Errorf("%s: got %s, %v", keywords, result.Rows, result.Err)
		}
	}
}

func TestHostsKeepTheirNamesAndGetTheirAddresses(t *testing.T) {
	t.Setenv("PGHOSTADDR", "127.0.0.1,::1")
	t.Setenv("PGSSLMINPROTOCOLVERSION", "TLSv1.3")
	for text, want := range map[string]string{
		"postgres://a.invalid,b.invalid/app?sslmode=verify-full": "a.invalid b.invalid",
		"postgres:///app?sslmode=verify-full":                    "127.0.0.1 ::1",
	} {
		c, err := configOf(text)
		if err != nil {
			t.Fatal(err)
		}
		next := c.Fallbacks[0]
		if c.Host != "127.0.0.1" || next.Host != "::1" || c.TLSConfig.ServerName+" "+next.TLSConfig.ServerName != want ||
			next.TLSConfig.MinVersion != tls.VersionTLS13 {
			t.Errorf("%s: got %+v and %+v", text, c, next)
		}
	}
}

func TestWhatWouldBeWeakerIsRefusedByName(t *testing.T) {
	for _, keyword := range []string{
		"sslcrl=x", "sslcrldir=x", "gssencmode=require", "requirepeer=x host=/tmp", "scram_client_key=x", "oauth_issuer=x", "hostaddr=x",
		"ssl_min_protocol_version=SSLv3", "ssl_max_protocol_version=TLSv1.1", "requiressl=1 sslmode=disable", "load_balance_hosts=x",
		"keepalives_idle=x", "PGSSLCRL=x", "PGGSSENCMODE=require",
	} {
		name, value, _ := strings.Cut(keyword, "=")
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(name, "PG") {
				t.Setenv(name, value)
				keyword = ""
			}
			_, err := Parse("host=127.0.0.1 password=hunter2 " + keyword)
			if err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestFilesAreReadForEachConnection(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PGSYSCONFDIR", dir)
	t.Setenv("PGPASSFILE", filepath.Join(dir, "pgpass"))
	var address *Address
	for _, user := range []string{"old", "new"} {
		for file, text := range map[string]string{
			"pg_service.conf": "[app]\nhost=127.0.0.1\nuser=" + user, "pgpass": "*:*:*:" + user + ":" + user + "-secret",
		} {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if address == nil {
			var err error
			if address, err = Parse("service=app"); err != nil {
				t.Fatal(err)
			}
		}
		if c, err := address.Config(); err != nil || c.User != user || c.Password != user+"-secret" {
			t.Errorf("got %+v, %v", c, err)
		}
	}
}
