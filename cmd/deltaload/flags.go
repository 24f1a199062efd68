package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// parsed is a flag whose text goes through a function.
type parsed struct {
	kind, text string
	set        func(string) error
	// choices are offered by shell completion.
	choices []string
}

func (p *parsed) Type() string   { return p.kind }
func (p *parsed) String() string { return p.text }

func (p *parsed) Set(text string) error {
	p.text = text
	return p.set(text)
}

// choice takes one of a few words. shown is the default for --help: target
// stays empty until the flag is given, so that a replay can tell the two apart.
func choice(target *string, shown string, choices ...string) *parsed {
	return &parsed{kind: "word", text: shown, choices: choices, set: func(text string) error {
		if *target = strings.ToLower(text); !slices.Contains(choices, *target) {
			return fmt.Errorf("use one of %s", strings.Join(choices, ", "))
		}
		return nil
	}}
}

// newClearableValue returns the flag of a stored option, for which an empty text is a value too.
func newClearableValue(target *string, isCleared *bool) *parsed {
	return &parsed{kind: "string", set: func(text string) error {
		*target, *isCleared = text, text == ""
		return nil
	}}
}

func optionalDuration(target **time.Duration, shown time.Duration) *parsed {
	value := &parsed{kind: "duration", set: func(text string) error {
		duration, err := parseDuration(text)
		*target = &duration
		return err
	}}
	if shown != 0 {
		value.text = shown.String()
	}
	return value
}

// parseDuration also takes days, the usual unit of retention.
func parseDuration(text string) (time.Duration, error) {
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, scale = days+"h", 24
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 || duration*scale/scale != duration {
		return 0, errors.New("use a duration such as 500ms, 2s, 12h or 7d")
	}
	return duration * scale, nil
}

func optionalVersion(target **int64) *parsed {
	return &parsed{kind: "int", set: func(text string) error {
		number, err := strconv.ParseInt(text, 10, 64)
		if *target = &number; err != nil || number < 0 {
			return errors.New("a version is a whole number from 0")
		}
		return nil
	}}
}

func byteSize(target *int64, shown uint64) *parsed {
	return &parsed{kind: "size", text: humanize.IBytes(shown), set: func(text string) error {
		size, err := humanize.ParseBytes(text)
		if *target = int64(size); err != nil || *target <= 0 {
			return errors.New("use a size such as 256MiB")
		}
		return nil
	}}
}

// moment takes RFC 3339, and its shorter forms as UTC.
func moment(target *time.Time) *parsed {
	return &parsed{kind: "time", set: func(text string) (err error) {
		text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
			if *target, err = time.Parse(layout, text); err == nil {
				return nil
			}
		}
		return errors.New("use a time such as 2027-01-31T14:00:00Z")
	}}
}

// names takes a comma-separated list, and may be repeated.
func names(target *[]string) *parsed {
	return &parsed{kind: "names", set: func(text string) error {
		for name := range strings.SplitSeq(text, ",") {
			if name = strings.TrimSpace(name); name == "" {
				return errors.New("a name in the list is empty")
			}
			*target = append(*target, name)
		}
		return nil
	}}
}

// completeChoices offers the words of a command's choice flags to the shell.
func completeChoices(command *cobra.Command) *cobra.Command {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if value, ok := flag.Value.(*parsed); ok && value.choices != nil {
			// It fails only for a flag that is unknown or has a completion already.
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(value.choices, cobra.ShellCompDirectiveNoFileComp))
		}
	})
	return command
}

func dryRunFlag(flags *pflag.FlagSet, target *bool) {
	flags.BoolVar(target, "dry-run", false, "show what would happen, and write nothing")
}

// pastFlags declares the two ways to name an earlier state of a table.
func pastFlags(command *cobra.Command, version **int64, at *time.Time) {
	command.Flags().Var(optionalVersion(version), "version", "the table `version`")
	command.Flags().Var(moment(at), "timestamp", "the version that was current at this `time` (RFC 3339; UTC unless it says)")
	command.MarkFlagsMutuallyExclusive("version", "timestamp")
}

func orDash(text string) string { return cmp.Or(text, "-") }
