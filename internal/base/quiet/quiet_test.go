package quiet

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRepeatsAreCountedAndNotLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := Logger(slog.New(slog.NewTextHandler(&out, nil)))
		for i := range burst + 90 {
			log.With("n", i).Warn("often")
		}
		log.Warn("once")
		time.Sleep(interval)
		log.Warn("often")
		text := out.String()
		if strings.Count(text, "often") != burst+1 || !strings.Contains(text, "once") || !strings.HasSuffix(text, "often skipped=90\n") {
			t.Error(text)
		}
	})
}
