package simulation

import (
	"math/rand/v2"
	"time"
)

// config holds the choices that are constant throughout a history.
type config struct {
	isBucket bool
	// format is the file extension: csv or jsonl.
	format string
	// paddingSize is the length of each record's text column. The largest makes one record exceed 1 KiB.
	paddingSize int
	// fixedSuffix is the compression suffix of the files with fixed names.
	fixedSuffix string
	rotation    rotationConfig

	isMerged     bool
	cleanup      cleanupMode
	cleanupDelay string
	commitFiles  int
	// answersPromptly is set if the operator answers the rejections of each run before the senders continue.
	answersPromptly bool
}

type cleanupMode string

const (
	cleanupNone    cleanupMode = "none"
	cleanupDelete  cleanupMode = "delete"
	cleanupArchive cleanupMode = "archive"
)

// rotationConfig holds the logrotate directives of the same names.
type rotationConfig struct {
	// method is create, nocreate, copytruncate, copy or renamecopy.
	method                                              string
	compress, delayCompress, dateExt, extension, oldDir bool
	rotate                                              int
}

func generateConfig(random *rand.Rand) config {
	c := config{
		isBucket:    isOneIn(random, 3),
		format:      pickOne(random, "csv", "jsonl"),
		paddingSize: pickOne(random, 1, 1, 400, 1100),
		fixedSuffix: pickOne(random, "", "", "", ".gz"),
		rotation: rotationConfig{
			method:   pickOne(random, "create", "create", "nocreate", "copytruncate", "copytruncate", "copy", "renamecopy"),
			compress: isOneIn(random, 2), delayCompress: isOneIn(random, 2), dateExt: isOneIn(random, 3),
			extension: isOneIn(random, 3), oldDir: isOneIn(random, 4), rotate: 1 + random.IntN(4),
		},
		isMerged:        isOneIn(random, 8),
		cleanup:         pickOne(random, cleanupNone, cleanupNone, cleanupNone, cleanupDelete, cleanupArchive),
		commitFiles:     pickOne(random, 0, 0, 1, 2),
		answersPromptly: isOneIn(random, 2),
	}
	if c.cleanup != cleanupNone {
		c.cleanupDelay = pickOne(random, "", "", "0s", "10m")
	}
	return c
}

// parseCleanupDelay returns nil if the operator omits --clear-delay.
func (c config) parseCleanupDelay() *time.Duration {
	if c.cleanupDelay == "" {
		return nil
	}
	return new(requireValue(time.ParseDuration(c.cleanupDelay)))
}
