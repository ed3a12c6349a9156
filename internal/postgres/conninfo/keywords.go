package conninfo

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// variables has the keywords of libpq 18 that the driver lacks, each with its variable if it has one that matters.
var variables = map[string]string{
	// These are honoured.
	"hostaddr": "PGHOSTADDR", "load_balance_hosts": "PGLOADBALANCEHOSTS", "requiressl": "PGREQUIRESSL",
	"ssl_min_protocol_version": "PGSSLMINPROTOCOLVERSION", "ssl_max_protocol_version": "PGSSLMAXPROTOCOLVERSION",
	"keepalives": "", "keepalives_idle": "", "keepalives_interval": "", "keepalives_count": "", "fallback_application_name": "",
	// These are refused where libpq would act on them.
	"gssencmode": "PGGSSENCMODE", "requirepeer": "PGREQUIREPEER", "sslcrl": "PGSSLCRL", "sslcrldir": "PGSSLCRLDIR",
	"scram_client_key": "", "scram_server_key": "", "oauth_issuer": "", "oauth_client_id": "", "oauth_client_secret": "", "oauth_scope": "",
	// These are ignored. They only tune, or choose what a node must choose for itself. The driver makes timezone of PGTZ.
	"tcp_user_timeout": "", "sslcompression": "", "sslkeylogfile": "", "gsslib": "", "gssdelegation": "",
	"client_encoding": "", "replication": "", "timezone": "",
}

// keywords are the values of those.
type keywords map[string]string

func takeKeywords(config *pgconn.Config) keywords {
	given := keywords{}
	for name, variable := range variables {
		value, found := config.RuntimeParams[name]
		if !found {
			value = os.Getenv(variable)
		}
		given[name] = value
		delete(config.RuntimeParams, name)
	}
	return given
}

// server is the attempts on one host, of which there are two if it may be with TLS or without.
type server []*pgconn.FallbackConfig

func serversOf(config *pgconn.Config) (servers []server) {
	servers = []server{{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}}
	for _, next := range config.Fallbacks {
		last := &servers[len(servers)-1]
		first := (*last)[0]
		if len(*last) == 1 && first.Host == next.Host && first.Port == next.Port && (first.TLSConfig == nil) != (next.TLSConfig == nil) {
			*last = append(*last, next)
		} else {
			servers = append(servers, server{next})
		}
	}
	return servers
}

func isSocket(attempt *pgconn.FallbackConfig) bool {
	network, _ := pgconn.NetworkAddress(attempt.Host, attempt.Port)
	return network == "unix"
}

// hasHostNames reports whether an address has n hosts, all on the network.
func hasHostNames(config *pgconn.Config, n int) bool {
	servers := serversOf(config)
	return len(servers) == n && !slices.ContainsFunc(slices.Concat(servers...), isSocket)
}

func (k keywords) apply(config *pgconn.Config) error {
	servers := serversOf(config)
	if err := cmp.Or(k.place(servers), k.refuse(slices.Concat(servers...)), k.keepAlive(config)); err != nil {
		return err
	}
	attempts, err := k.secure(slices.Concat(servers...))
	if err != nil {
		return err
	}
	config.Host, config.Port, config.TLSConfig, config.Fallbacks = attempts[0].Host, attempts[0].Port, attempts[0].TLSConfig, attempts[1:]
	if name := cmp.Or(config.RuntimeParams["application_name"], k["fallback_application_name"]); name != "" {
		config.RuntimeParams["application_name"] = name
	}
	return nil
}

// place gives the servers their addresses and their order. A host's name is still what its certificate and its password go by.
func (k keywords) place(servers []server) error {
	for i, address := range strings.Split(k["hostaddr"], ",") {
		if address == "" {
			continue
		} else if _, err := netip.ParseAddr(address); err != nil || i >= len(servers) {
			return errors.New("hostaddr must have one IP address for each host")
		}
		for _, attempt := range servers[i] {
			attempt.Host = address
		}
	}
	switch k["load_balance_hosts"] {
	case "", "disable":
	case "random":
		rand.Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	default:
		return errors.New("load_balance_hosts must be disable or random")
	}
	return nil
}

// refuse fails for a keyword that asks for a check or a way to log in that the driver does not have.
func (k keywords) refuse(attempts server) error {
	usesTLS := slices.ContainsFunc(attempts, func(a *pgconn.FallbackConfig) bool { return a.TLSConfig != nil })
	for _, r := range []struct {
		names   string
		applies bool
		what    string
	}{
		{"gssencmode", k["gssencmode"] != "disable" && k["gssencmode"] != "prefer", "encrypt with GSSAPI"},
		{"requirepeer", slices.ContainsFunc(attempts, isSocket), "check who owns a socket"},
		{"sslcrl sslcrldir", usesTLS, "check lists of revoked certificates"},
		{"scram_client_key scram_server_key", true, "log in with SCRAM keys in place of a password"},
		{"oauth_issuer oauth_client_id oauth_client_secret oauth_scope", true, "log in with OAuth"},
	} {
		for name := range strings.FieldsSeq(r.names) {
			if r.applies && k[name] != "" {
				return fmt.Errorf("%s is not supported, since Freshet cannot %s: take it out of the address%s",
					name, r.what, orVariable(name))
			}
		}
	}
	// libpq reads this file unasked whenever it checks a certificate.
	home, _ := os.UserHomeDir()
	revoked := filepath.Join(home, ".postgresql", "root.crl")
	verifies := func(a *pgconn.FallbackConfig) bool { return a.TLSConfig != nil && a.TLSConfig.RootCAs != nil }
	if _, err := os.Stat(revoked); err == nil && slices.ContainsFunc(attempts, verifies) {
		return fmt.Errorf("sslcrl is not supported, since Freshet cannot check lists of revoked certificates, and %s is one", revoked)
	}
	return nil
}

func orVariable(name string) string {
	if variables[name] == "" {
		return ""
	}
	return " or " + variables[name]
}

var tlsVersions = map[string]uint16{
	"": 0, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13,
}

// secure bounds the versions of TLS, and returns the attempts that are allowed.
func (k keywords) secure(attempts server) (server, error) {
	lowest, knowsLowest := tlsVersions[strings.ToLower(k["ssl_min_protocol_version"])]
	highest, knowsHighest := tlsVersions[strings.ToLower(k["ssl_max_protocol_version"])]
	if lowest = cmp.Or(lowest, tls.VersionTLS12); !knowsLowest || !knowsHighest || highest != 0 && highest < lowest {
		return nil, errors.New("ssl_min_protocol_version and ssl_max_protocol_version must be a range from TLSv1 to TLSv1.3")
	}
	for _, attempt := range attempts {
		if attempt.TLSConfig != nil {
			attempt.TLSConfig.MinVersion, attempt.TLSConfig.MaxVersion = lowest, highest
		}
	}
	if strings.HasPrefix(k["requiressl"], "1") {
		attempts = slices.DeleteFunc(attempts, func(a *pgconn.FallbackConfig) bool { return a.TLSConfig == nil && !isSocket(a) })
	}
	if len(attempts) == 0 {
		return nil, errors.New("requiressl or PGREQUIRESSL contradicts sslmode=disable")
	}
	return attempts, nil
}

func (k keywords) keepAlive(config *pgconn.Config) error {
	var numbers [4]int
	for i, name := range []string{"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"} {
		n, err := strconv.Atoi(cmp.Or(k[name], "0"))
		if err != nil {
			return fmt.Errorf("%s must be a whole number", name)
		}
		numbers[i] = max(n, 0)
	}
	dialer := &net.Dialer{Timeout: config.ConnectTimeout, KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{
		Enable:   k["keepalives"] == "" || numbers[0] != 0,
		Idle:     time.Duration(numbers[1]) * time.Second,
		Interval: time.Duration(numbers[2]) * time.Second,
		Count:    numbers[3],
	}}
	config.DialFunc = dialer.DialContext
	return nil
}
