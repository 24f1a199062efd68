package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/deltaload/deltaload/internal/storage"
)

// locationFlags names the flags whose value is a path or a URL.
var locationFlags = []string{"archive-to", "from"}

// checkLocations returns a usage error if an argument or a flag of command is a malformed URL.
func checkLocations(command *cobra.Command, args []string) error {
	argumentNames := strings.Fields(command.Use)[1:]
	for index, location := range args[:min(len(args), len(argumentNames))] {
		if err := storage.CheckLocation(location); err != nil {
			return usagef("%s: %w", argumentNames[index], err)
		}
	}
	for _, name := range locationFlags {
		if flag := command.Flags().Lookup(name); flag != nil {
			if err := storage.CheckLocation(flag.Value.String()); err != nil {
				return usagef("--%s: %w", name, err)
			}
		}
	}
	return nil
}
