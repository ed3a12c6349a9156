package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	keysTimeout = 10 * time.Second
	keysRefresh = 15 * time.Minute
	// keysRetry is the least time between fetches for a key that is not known, which any client can bring about.
	// keysBurst of them may come at once.
	keysRetry, keysBurst = 10 * time.Second, 3
	// maxKeysBytes is room for thousands of keys with their certificates.
	maxKeysBytes = 16 << 20
)

var (
	errNoKeys     = errors.New("there are no keys there: it must be a JWK Set, which is often at /.well-known/jwks.json")
	errUnknownKey = refuse(Unauthorized, "the token is refused: the JWK Set has no key for it")
	errNotFetched = refuse(Unavailable, "the token's key is not known yet, and the JWK Set cannot be fetched just now: try again")
)

// keySet caches an identity provider's JWK Set and keeps it up to date. A fetch that fails changes no key.
type keySet struct {
	ctx         context.Context
	address     *url.URL
	log         *slog.Logger
	onWithdrawn func()
	limiter     *rate.Limiter

	state atomic.Pointer[keyState]
	// turn is held during a fetch, so that callers who need one at the same time share it.
	turn chan struct{}
}

// keyState is what the last fetch left.
type keyState struct {
	keys   map[jwk]*signingKey
	failed bool
	sought string // the unknown key for which it was made
}

// followKeys fetches the JWK Set at address, and keeps it fresh until ctx ends.
// It calls onWithdrawn, unless that is nil, after a key has left the set.
func followKeys(ctx context.Context, address string, onWithdrawn func(), log *slog.Logger) (*keySet, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("the JWKS address must start with https:// or http://")
	}
	s := &keySet{
		ctx: ctx, address: u, log: log, onWithdrawn: onWithdrawn,
		limiter: rate.NewLimiter(rate.Every(keysRetry), keysBurst), turn: make(chan struct{}, 1),
	}
	keys, err := s.download()
	if err == nil && len(keys) == 0 {
		err = errNoKeys
	}
	if err != nil {
		return nil, fmt.Errorf("cannot fetch the keys at %s: %w", u.Redacted(), err)
	}
	s.state.Store(&keyState{keys: keys})
	go s.refreshRegularly()
	return s, nil
}

func (s *keySet) refreshRegularly() {
	ticker := time.NewTicker(keysRefresh)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
			s.turn <- struct{}{}
			s.refresh("")
			<-s.turn
		}
	}
}

// find returns the keys that may have signed a token. If it names no key, that is all those for its algorithm.
// If there is none, the provider may have a new one, so the set is fetched again. The error is a *Refusal.
func (s *keySet) find(ctx context.Context, id, algorithm string) ([]*signingKey, error) {
	seen := s.state.Load()
	if keys := seen.matching(id, algorithm); keys != nil {
		return keys, nil
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, errNotFetched
	}
	if s.state.Load() == seen && s.limiter.Allow() {
		s.refresh(id)
	}
	now := s.state.Load()
	switch keys := now.matching(id, algorithm); {
	case keys != nil:
		return keys, nil
	case now.failed || now == seen && now.sought != id:
		return nil, errNotFetched
	}
	return nil, errUnknownKey
}

func (state *keyState) matching(id, algorithm string) (keys []*signingKey) {
	for members, key := range state.keys {
		if (id == "" || members.id == id) && (members.algorithm == "" || members.algorithm == algorithm) {
			keys = append(keys, key)
		}
	}
	return keys
}

// refresh fetches the set. The caller holds the turn.
func (s *keySet) refresh(sought string) {
	old := s.state.Load().keys
	keys, err := s.download()
	if err != nil {
		s.state.Store(&keyState{keys: old, failed: true})
		s.log.Warn("the JWK Set could not be fetched again", "url", s.address.Redacted(), "error", err)
		return
	}
	withdrawn := false
	for was, key := range old {
		kept := false
		for members := range keys {
			if members.id == was.id && members.material == was.material {
				keys[members], kept = key, true // identities point to it
			}
		}
		if !kept {
			key.withdrawn.Store(true)
			withdrawn = true
		}
	}
	s.state.Store(&keyState{keys: keys, sought: sought})
	if withdrawn && s.onWithdrawn != nil {
		s.onWithdrawn()
	}
}

func (s *keySet) download() (map[jwk]*signingKey, error) {
	ctx, cancel := context.WithTimeout(s.ctx, keysTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // without the address, which the caller adds
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the answer has the status %s", response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxKeysBytes))
	if err != nil {
		return nil, err
	}
	// Any other JSON, such as a gateway's error, must not count as an empty set, which withdraws every key.
	var set struct{ Keys []any }
	if json.Unmarshal(body, &set) != nil || set.Keys == nil {
		return nil, errNoKeys
	}
	return usableKeys(set.Keys, s.log)
}
