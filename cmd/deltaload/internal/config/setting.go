// Package config reads options from a YAML file and from the environment. It
// declares none itself: the flag sets that it is handed say which there are.
// It imports nothing else of this module.
package config

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/pflag"
)

const variablePrefix = "DELTALOAD_"

// Setting is what one place says about one option.
type Setting struct {
	// Key is the name of the option's flag.
	Key    string
	Values []string
	// Where is "FILE:LINE" or a variable's name. It is empty for the command line.
	Where string
	// Written is a single value before expansion.
	Written string
	// references are the ${NAME}s that went into Values, which may be secret.
	references []string
}

// Value returns the value of a setting that is no list, and "" for one that is absent.
func (s Setting) Value() string { return strings.Join(s.Values, "") }

// Blame says that the setting caused err. The text of err, which may quote the
// value, is left out if the value came from a ${NAME}.
func (s Setting) Blame(err error) error {
	switch {
	case len(s.references) > 0:
		return fmt.Errorf("%s: %s is not valid with the value of %s; to see why, write the value in its place",
			s.Where, s.Key, strings.Join(s.references, " and "))
	case s.Where == "":
		return err
	}
	return fmt.Errorf("%s: %w", s.Where, err)
}

// Apply sets the flag of the setting.
func (s Setting) Apply(flags *pflag.FlagSet) error {
	for _, value := range s.Values {
		if err := flags.Set(s.Key, value); err != nil {
			return s.Blame(err)
		}
	}
	return nil
}

// Overlay keeps, for each option, the setting of the last layer that has one.
func Overlay(layers ...[]Setting) (settings []Setting) {
	for _, setting := range slices.Concat(layers...) {
		settings = slices.DeleteFunc(settings, func(earlier Setting) bool { return earlier.Key == setting.Key })
		settings = append(settings, setting)
	}
	return settings
}

// Check passes settings to build. If build refuses them, Check blames the
// setting without which it would not have said the same, or else the place where.
func Check(where string, settings []Setting, build func([]Setting) error) error {
	err := build(settings)
	if err == nil {
		return nil
	}
	culprit, certain := Setting{Where: where}, false
	for i, setting := range settings {
		without := build(slices.Delete(slices.Clone(settings), i, i+1))
		switch {
		case without != nil && without.Error() == err.Error():
		case len(setting.references) > 0:
			return setting.Blame(err)
		case !certain:
			culprit, certain = setting, without == nil
		}
	}
	return culprit.Blame(err)
}

// Arguments returns the settings that a command line, which has been parsed before, gives to flags.
func Arguments(args []string, flags *pflag.FlagSet) (settings []Setting, err error) {
	again := pflag.NewFlagSet("", pflag.ContinueOnError)
	again.AddFlagSet(flags)
	err = again.ParseAll(args, func(flag *pflag.Flag, value string) error {
		at := slices.IndexFunc(settings, func(s Setting) bool { return s.Key == flag.Name })
		if at < 0 {
			at, settings = len(settings), append(settings, Setting{Key: flag.Name})
		}
		settings[at].Values = append(settings[at].Values, value)
		return nil
	})
	return settings, err
}

// Variables returns what DELTALOAD_* variables say about flags. An empty variable says nothing.
func Variables(flags *pflag.FlagSet) (settings []Setting) {
	for _, key := range keysOf(flags) {
		if name := variableOf(key); os.Getenv(name) != "" {
			settings = append(settings, Setting{Key: key, Values: []string{os.Getenv(name)}, Where: name})
		}
	}
	return settings
}

// MisspeltVariables names the variables that are nearly those of flags. Others
// with the prefix are left in peace, as Kubernetes makes such for a service of that name.
func MisspeltVariables(flags *pflag.FlagSet) (notes []string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if key, ours := strings.CutPrefix(name, variablePrefix); ours {
			if meant := nearest(keyOf(strings.ToLower(key)), keysOf(flags)); meant != "" && variableOf(meant) != name {
				notes = append(notes, fmt.Sprintf("%s is not used; did you mean %s?", name, variableOf(meant)))
			}
		}
	}
	return notes
}

func variableOf(key string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
}

func keyOf(written string) string { return strings.ReplaceAll(written, "_", "-") }

func keysOf(flags *pflag.FlagSet) (keys []string) {
	flags.VisitAll(func(flag *pflag.Flag) { keys = append(keys, flag.Name) })
	return keys
}

// nearest returns the key that a slip of the fingers would turn into written, or "".
func nearest(written string, keys []string) (meant string) {
	least := 3
	if len(written) < 5 {
		least = 2
	}
	for _, key := range keys {
		if distance := levenshtein.ComputeDistance(written, key); distance < least {
			meant, least = key, distance
		}
	}
	return meant
}
