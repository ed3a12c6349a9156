package access

import (
	"bytes"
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

	"github.com/MicahParks/keyfunc/v3"
	"golang.org/x/time/rate"
)

const (
	keysTimeout = 10 * time.Second
	keysRefresh = 15 * time.Minute
	// keysRetry is the least time between fetches for a key that is not known, which any client can bring about.
	keysRetry = 10 * time.Second
	// maxKeysBytes is room for thousands of keys with their certificates.
	maxKeysBytes = 16 << 20
)

var errNoKeys = errors.New("there are no keys there: it must be a JWK Set, which is often at /.well-known/jwks.json")

// fetchKeys returns the JWK Set at address, and keeps it fresh until ctx ends. A later fetch that fails changes nothing.
func fetchKeys(ctx context.Context, address string, log *slog.Logger) (keyfunc.Keyfunc, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("the JWKS address must start with https:// or http://")
	}
	// The first failure is taken from the handler, because the error that keyfunc would return quotes the address with its password.
	var (
		started atomic.Bool
		first   error
	)
	failed := func(_ context.Context, err error) {
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		if started.Load() {
			log.Warn("the JWK Set could not be fetched again", "url", u.Redacted(), "error", err)
		} else {
			first = err
		}
	}
	set, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{address}, keyfunc.Override{
		Client:      &http.Client{Transport: onlyKeySets{}},
		HTTPTimeout: keysTimeout, RefreshInterval: keysRefresh, NoErrorReturnFirstHTTPReq: new(true),
		// A fetch has this long too. It is less than keysRetry, so that most refusals do not wait for the limiter.
		RefreshUnknownKID: rate.NewLimiter(rate.Every(keysRetry), 3), RateLimitWaitMax: keysRetry / 2,
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) { return failed },
	})
	started.Store(true)
	if err != nil {
		return nil, fmt.Errorf("the JWKS address %s is malformed", u.Redacted())
	}
	if keys, _ := set.Storage().KeyReadAll(ctx); first == nil && len(keys) == 0 {
		first = errNoKeys
	}
	if first != nil {
		return nil, fmt.Errorf("cannot fetch the keys at %s: %w", u.Redacted(), first)
	}
	return set, nil
}

// onlyKeySets is a transport that fails a 200 whose body is not a JWK Set.
// keyfunc reads any JSON object, such as a gateway's error, as an empty set, and would then refuse every user.
type onlyKeySets struct{}

func (onlyKeySets) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxKeysBytes))
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	var set struct{ Keys []json.RawMessage }
	if json.Unmarshal(body, &set) != nil || set.Keys == nil {
		return nil, errNoKeys
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
