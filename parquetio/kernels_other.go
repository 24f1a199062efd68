//go:build !amd64

package parquetio

var hasKernels = false

func matchPhrases(_, _ *byte, _ int, _ *recentPlaces) (written, covered int) { return 0, 0 }

var matchWordsFast = matchWords

func guessFast(*dictionary, uint64, *byte, int, []int32) (misses uint64) { return 0 }

func findShortTexts(*dictionary, uint64, []byte, []int32, []int32) (done int) { return 0 }

func pickTexts(*textMove)       {}
func readPlainTexts(*textMove)  {}
func writePlainTexts(*textMove) {}

func firstOutside([]byte, []int32, uint64, uint64) int { return 0 }

func expandElements(_, _ []byte, _ *[256]snappyTag) bool { return false }
