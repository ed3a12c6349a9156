package flow

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/freshet/freshet/internal/base/shape"
)

// unwrapMap implements shape.Unwrap. A struct that embeds a Map is not one, although it has the method.
func unwrapMap(pointer any) any {
	m, ok := pointer.(interface{ entries() any })
	if !ok {
		return nil
	}
	if t := reflect.TypeOf(pointer).Elem(); !t.Field(0).Anonymous && t.NumField() == 1 {
		return m.entries()
	}
	return nil
}

// roundTrip returns the JSON of v and what that reads back as, with an error if that differs from v. exact is as for shape.Differ.
func roundTrip[T any](v T, exact bool) (text string, read T, err error) {
	encoded, err := json.Marshal(&v)
	if err == nil {
		read, err = fromJSON[T](encoded)
	}
	text = string(encoded)
	if err != nil {
		return text, read, err
	}
	if path, differ := shape.Differ(v, read, unwrapMap, exact); differ {
		name := strings.TrimPrefix(reflect.TypeFor[T]().String()+path, "*")
		advice := "use exported fields, no interfaces, and valid UTF-8"
		if exact {
			advice += "; keep times in UTC, and omit no empty Go map"
		}
		return text, read, fmt.Errorf("%s does not survive JSON: %s", name, advice)
	}
	return text, read, nil
}

// fromJSON refuses an unknown field, since a renamed one would otherwise be replayed as zero.
func fromJSON[T any](text []byte) (v T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&v)
	return v, err
}

// rulesName tells apart the rules whose snapshots cannot stand for one another.
func (f *Fold[S, E]) rulesName() string {
	sum := sha256.Sum256([]byte(shape.Describe[S](unwrapMap)))
	return fmt.Sprintf("%d-%x", f.rules.Revision, sum[:8])
}

// restore starts from the snapshot if it can, and replays the rest.
func (f *Fold[S, E]) restore(ctx context.Context) error {
	f.state.Set(f.rules.Initial)
	count, text, err := f.log.snapshot(ctx, f.rulesName())
	if err != nil {
		return err
	} else if text != nil {
		if state, err := fromJSON[S](text); err != nil {
			f.rules.Logger.Warn("the snapshot cannot be read, so the whole log is replayed", "error", err)
		} else {
			f.state.Set(state)
			f.size.Store(int64(len(text)))
			f.count, f.saved = count, count
		}
	}
	return f.replay(ctx)
}

// snapshotIsDue by default spaces snapshots by their size, so that an event's share of the cost does not grow with the state,
// and a start replays for about as long as it reads. The caller holds the lock.
func (f *Fold[S, E]) snapshotIsDue() bool {
	const leastEvents, bytesPerEvent = 1000, 100
	every := cmp.Or(int64(f.rules.SnapshotEvery), max(leastEvents, f.size.Load()/bytesPerEvent))
	return every > 0 && f.count-f.saved >= every
}

// startSnapshot saves the state in the background, unless the last one is still being saved. The caller holds the lock.
func (f *Fold[S, E]) startSnapshot() {
	select {
	case f.snapshot <- struct{}{}:
	default:
		return
	}
	state, count := f.State(), f.count
	f.saved = count
	f.working.Go(func() {
		defer f.snapshot.release()
		f.save(state, count)
	})
}

// save only logs a failure, since the log has everything.
func (f *Fold[S, E]) save(state S, count int64) {
	var err error
	defer func() {
		if err != nil {
			f.rules.Logger.Warn("no snapshot was saved, so the next start replays more events", "error", err)
		}
	}()
	defer f.contain(&err, "the snapshot")
	text, _, err := roundTrip(state, true)
	f.size.Store(int64(len(text)))
	if err == nil {
		err = f.log.save(count, f.rulesName(), text)
	}
}
