package decode

import (
	"context"
	"errors"
	"math"
	"testing"
)

// endlessLines is a file of lines without end. It calls onRead before each read.
type endlessLines struct {
	Reader
	onRead func()
}

func (r endlessLines) Read(buffer []byte) (int, error) {
	r.onRead()
	for i := range buffer {
		buffer[i] = "ab\n"[i%3]
	}
	return len(buffer), nil
}

func (endlessLines) Close() error { return nil }

func TestCancellationStopsReading(t *testing.T) {
	for name, options := range map[string]Options{"records": {}, "skipped lines": {SkipLines: math.MaxInt32}} {
		t.Run(name, func(t *testing.T) {
			const cancelAtRead, maxReadCount = 5, 10
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			readCount := 0
			reader := endlessLines{onRead: func() {
				readCount++
				if readCount == cancelAtRead {
					cancel()
				}
			}}
			options.Workers = 1
			sources := []Source{{Name: "a.csv", Open: func(context.Context) (Reader, error) { return reader, nil }}}
			_, err := tryLoad(ctx, sources, Target{Schema: schemaFrom("ab:string")}, options)
			if !errors.Is(err, context.Canceled) || readCount > maxReadCount {
				t.Errorf("returned %v after %d reads, expected context.Canceled within %d", err, readCount, maxReadCount)
			}
		})
	}
}
