package main

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// reloadCertificate is how long a certificate is used before its files are read again.
const reloadCertificate = time.Second

// certificateFiles serves the last pair that could be loaded. The two files are seldom replaced at the same moment.
type certificateFiles struct {
	certificate, key string
	log              *slog.Logger

	mu        sync.Mutex
	current   *tls.Certificate
	readAt    time.Time
	complaint string
}

// newTLSConfig returns nil if there is no certificate.
func newTLSConfig(certificate, key string, log *slog.Logger) (*tls.Config, error) {
	if certificate == "" {
		return nil, nil
	}
	files := &certificateFiles{certificate: certificate, key: key, log: log}
	return &tls.Config{GetCertificate: files.get, NextProtos: []string{"h2", "http/1.1"}}, files.load()
}

func (f *certificateFiles) load() error {
	f.readAt = time.Now()
	pair, err := tls.LoadX509KeyPair(f.certificate, f.key)
	if err != nil {
		return fmt.Errorf("--tls-cert %s and --tls-key %s: %w", f.certificate, f.key, err)
	} else if f.current != nil && !f.current.Leaf.Equal(pair.Leaf) {
		f.log.Info("the certificate was reloaded", "expires", pair.Leaf.NotAfter)
	}
	f.current, f.complaint = &pair, ""
	return nil
}

func (f *certificateFiles) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) >= reloadCertificate {
		if err := f.load(); err != nil && err.Error() != f.complaint {
			f.complaint = err.Error()
			f.log.Error("the certificate was not reloaded, and the old one stays", "error", err)
		}
	}
	return f.current, nil
}
