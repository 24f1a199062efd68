package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
)

func checkConfig(t testing.TB, path string) (status int, stderr string) {
	var output strings.Builder
	status = run(t.Context(), []string{"check-config", path}, io.Discard, &output)
	return status, output.String()
}

func TestCleanupConflicts(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		first, second string
		isConflict    bool
	}{
		{"source: s, delete-source: true", "source: ./s/", true},
		{"source: s, archive-to: a", "source: s/deep/er, include: x", true},
		{"source: s", "source: s/deep, delete-source: true", true},
		{"source: s, include: x, delete-source: true", "source: s, include: x", true},
		{"source: s, include: x, delete-source: true", "source: s", true},
		{"source: s3://b/s, delete-source: true", "source: 's3://b/s/deep?region=x'", true},
		{"source: s", "source: s", false},
		{"source: s, delete-source: true", "source: s2", false},
		{"source: s, delete-source: true, clear-delay: 1h", "source: s", false},
		{"source: s, include: x, delete-source: true", "source: s, include: y", false},
		{"source: s, exclude: deep, delete-source: true", "source: s/deep", false},
		{"source: s, archive-to: s/done", "source: s/done", false},
	} {
		for _, pair := range [][2]string{{c.first, c.second}, {c.second, c.first}} {
			// Pipelines that share a ledger never conflict.
			for secondTable, expected := range map[string]bool{"t2": c.isConflict, "t1": false} {
				writeTestFile(t, "c.yaml", fmt.Sprintf("pipelines:\n  - {%s, table: t1}\n  - {%s, table: %s, name: second}\n", pair[0], pair[1], secondTable))
				status, stderr := checkConfig(t, "c.yaml")
				if isReported := strings.Contains(stderr, "c.yaml:3: the pipeline at c.yaml:2 takes the same files"); isReported != expected || (status == exitDone) == expected {
					t.Errorf("%q with the second table %s exited with %d, expected a conflict: %v\n%s", pair, secondTable, status, expected, stderr)
				}
			}
		}
	}
}

// pipelineTemplates are valid for any number of pipelines. %[1]d is the pipeline's index.
var pipelineTemplates = map[string]string{
	"separate sources": "source: s/%[1]d, table: t/%[1]d, archive-to: a/%[1]d",
	"one source":       "source: s, table: t/%[1]d",
	"selections":       "source: s, include: x%[1]d, table: t/%[1]d, delete-source: true",
}

func writeLargeConfig(t testing.TB, template string, pipelineCount int) (path string) {
	var content strings.Builder
	content.WriteString("pipelines:\n")
	for index := range pipelineCount {
		fmt.Fprintf(&content, "  - {"+template+"}\n", index)
	}
	path = filepath.Join(t.TempDir(), "c.yaml")
	writeTestFile(t, path, content.String())
	return path
}

func TestConfigCheckAllocatesLinearly(t *testing.T) {
	for name, template := range pipelineTemplates {
		countAllocations := func(pipelineCount int) float64 {
			path := writeLargeConfig(t, template, pipelineCount)
			return testing.AllocsPerRun(1, func() {
				if status, stderr := checkConfig(t, path); status != exitDone {
					t.Fatal(stderr)
				}
			})
		}
		if ratio := countAllocations(300) / countAllocations(30); ratio > 12 {
			t.Errorf("%s: ten times the pipelines take %.0f times the allocations", name, ratio)
		}
	}
}

func BenchmarkCheckConfig(b *testing.B) {
	for name, template := range pipelineTemplates {
		for _, pipelineCount := range []int{300, 3000} {
			b.Run(fmt.Sprint(name, "/", pipelineCount), func(b *testing.B) {
				path := writeLargeConfig(b, template, pipelineCount)
				for b.Loop() {
					checkConfig(b, path)
				}
			})
		}
	}
}
