package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
)

var reference = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)(:-([^${}]*))?\})?`)

// expand replaces ${NAME} and ${NAME:-default}, once. "$${" is a literal "${".
func expand(text string) (expanded string, references []string, err error) {
	expanded = reference.ReplaceAllStringFunc(text, func(match string) string {
		parts := reference.FindStringSubmatch(match)
		name, hasDefault, fallback := parts[1], parts[2] != "", parts[3]
		value, isSet := os.LookupEnv(name)
		switch {
		case match == "$${":
			return "${"
		case name == "":
			err = errors.New("write ${NAME} or ${NAME:-default}, or $${ for a literal ${")
		case value == "" && hasDefault:
			return fallback
		case !isSet:
			err = fmt.Errorf("the variable %s is not set; set it, or write ${%[1]s:-default}", name)
		}
		references = append(references, "${"+name+"}")
		return value
	})
	return expanded, references, err
}
