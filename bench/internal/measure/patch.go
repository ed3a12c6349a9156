package measure

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"math"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/bench/internal/engine"
	"github.com/freshet/freshet/bench/internal/workload"
)

// Compressing is slow, so only evenly spaced results are sampled: fewer if they have many rows.
const (
	gzipSamples      = 100
	gzipSamplesLarge = 4
	largeResult      = 5000
)

// PatchBytes compares the mean size of each transaction's patch with that of the whole result, compressed.
func (b Bench) PatchBytes(ctx context.Context, stream []workload.Transaction) (Line, error) {
	subscribers, err := b.Engine.Subscribe(ctx, b.View.Queries())
	if err != nil {
		return Line{}, err
	}
	live, ok := subscribers.(*engine.Live)
	if !ok || len(stream) == 0 {
		return Line{}, errors.New("patches need Freshet and a stream")
	}
	stride := max(1, len(stream)/gzipSamples)
	if live.Results[0].Len() >= largeResult {
		stride = max(1, len(stream)/gzipSamplesLarge)
	}
	line := Line{Measure: PatchBytes, Applied: len(stream)}
	var patches, wholes []float64
	for i, tx := range stream {
		previous := live.Results[0]
		if err := b.Engine.Commit(ctx, tx); err != nil {
			return line, err
		}
		if _, err := live.Refresh(ctx); err != nil {
			return line, err
		}
		patch := live.Results[0].Patch(previous)
		if len(patch) > 0 {
			line.Notifications++
		}
		text, err := json.Marshal(patch)
		if err != nil {
			return line, err
		}
		patches = append(patches, float64(len(text)))
		if i%stride == 0 {
			size, err := gzipSize(live.Results[0])
			if err != nil {
				return line, err
			}
			wholes = append(wholes, float64(size))
		}
	}
	line.PatchBytes = math.Round(mean(patches))
	line.GzipBytes = math.Round(mean(wholes))
	line.Samples = len(wholes)
	line.Digest, err = live.Digest(ctx, 1)
	if err != nil {
		return line, err
	}
	return line, b.reset(ctx, live, stream)
}

func gzipSize(r freshet.Result) (int, error) {
	text, err := r.MarshalJSON()
	if err != nil {
		return 0, err
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err = w.Write(text)
	err = errors.Join(err, w.Close())
	return compressed.Len(), err
}
