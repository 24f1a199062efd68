//go:build !amd64

package scan

const hasVectors = false

func vectorMasks(blocks []block, text []byte, want *wanted) { portableMasks(blocks, text, want) }
