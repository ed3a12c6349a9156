package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// issue writes a new certificate and its key, and has roots trust it.
func issue(t *testing.T, serial int64, roots *x509.CertPool) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	roots.AppendCertsFromPEM(text)
	check(t, os.WriteFile("cert.pem", text, 0o600))
	check(t, os.WriteFile("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}

func TestServeSpeaksTLSAndReloadsItsCertificate(t *testing.T) {
	t.Chdir(t.TempDir())
	args := []string{
		"serve", "--dev", "--log-format", "json", "--listen", "127.0.0.1:0", "--tls-cert", "cert.pem", "--tls-key", "key.pem", "app.db",
	}
	if err := run(t.Context(), args, nil, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "cert.pem") {
		t.Errorf("with no certificate: %v", err)
	}
	roots := x509.NewCertPool()
	issue(t, 1, roots)
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	logs, stderr := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- run(ctx, args, nil, io.Discard, stderr)
		stderr.Close()
	}()
	defer func() { interrupt(); check(t, <-done) }()
	var first struct{ URL string }
	check(t, json.NewDecoder(logs).Decode(&first))
	go func() { _, _ = io.Copy(io.Discard, logs) }()

	client := func(http2 bool) *http.Client {
		return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: http2}}
	}
	served := func() int64 {
		response, err := client(true).Get(first.URL + "/v1/live?sql=SELECT+7+AS+n")
		check(t, err)
		defer response.Body.Close()
		event := make([]byte, 200)
		if n, _ := response.Body.Read(event); response.ProtoMajor != 2 || !strings.Contains(string(event[:n]), `[{"n":7}]`) {
			t.Fatalf("got %s over %s", event[:n], response.Proto)
		}
		return response.TLS.PeerCertificates[0].SerialNumber.Int64()
	}
	ws, _, err := websocket.Dial(ctx, first.URL+"/v1/ws", &websocket.DialOptions{HTTPClient: client(false)})
	check(t, err)
	defer ws.CloseNow()

	check(t, os.WriteFile("key.pem", []byte("half written"), 0o600))
	if time.Sleep(reloadCertificate); served() != 1 {
		t.Error("the old certificate did not stay")
	}
	issue(t, 2, roots)
	if time.Sleep(reloadCertificate); served() != 2 {
		t.Error("the new certificate is not served")
	}
}
