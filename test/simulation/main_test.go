package simulation

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"github.com/deltaload/deltaload/ingest"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the live heap is small, so the default would collect very often
	// On a disk, fsync would take most of the time.
	if directory, err := os.MkdirTemp("/dev/shm", "deltaload-simulation"); err == nil {
		defer func() { _ = os.RemoveAll(directory) }()
		requireNoError(os.Setenv("TMPDIR", directory))
	}
	initializeSharedCodecs()
	m.Run()
}

// initializeSharedCodecs runs loads outside of synctest, since the channels of the process-wide codecs must not belong to one bubble.
func initializeSharedCodecs() {
	directory := requireValue(os.MkdirTemp("", "codecs"))
	defer func() { _ = os.RemoveAll(directory) }()
	source := filepath.Join(directory, "a.csv.zst")
	requireNoError(os.WriteFile(source, compress(source, []byte("id\n1\n"), time.Now()), 0o666))
	for range 2 {
		options := ingest.Options{Settle: new(time.Duration(0))}
		loader := requireValue(ingest.NewLoader(context.Background(), source, filepath.Join(directory, "table"), options))
		requireValue(loader.Copy(context.Background()))
	}
}

func getHistoryCount() int {
	count := 150
	if os.Getenv("DELTALOAD_TORTURE") != "" {
		count = 10_000
	} else if testing.Short() {
		count = 20
	}
	return getIntSetting("DELTALOAD_HISTORIES", count)
}

func getIntSetting(name string, defaultValue int) int {
	if text := os.Getenv(name); text != "" {
		return requireValue(strconv.Atoi(text))
	}
	return defaultValue
}

func requireValue[T any](value T, err error) T {
	requireNoError(err)
	return value
}

func requireNoError(err error) {
	if err != nil {
		panic(err)
	}
}

func pickOne[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// isOneIn returns true with probability 1/n.
func isOneIn(random *rand.Rand, n int) bool { return random.IntN(n) == 0 }
