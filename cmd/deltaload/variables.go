package main

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/config"
	"github.com/deltaload/deltaload/ingest"
)

// commandLine is the key of the raw arguments in a command's context.
type commandLine struct{}

// useVariables lets DELTALOAD_* variables stand in for the flags that args leaves out.
func (a *app) useVariables(root *cobra.Command, args []string) {
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		command.SetContext(context.WithValue(command.Context(), commandLine{}, args))
		declared := new(pipeline).flags()
		configFlag(declared, new(string))
		listenFlag(declared, new(string))
		for _, note := range config.MisspeltVariables(declared) {
			a.say("note: %s", note)
		}
		for _, variable := range config.Variables(declared) {
			if takesVariable(command, declared.Lookup(variable.Key)) {
				if err := variable.Apply(command.Flags()); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func takesVariable(command *cobra.Command, declared *pflag.Flag) bool {
	flag := command.Flags().Lookup(declared.Name)
	switch {
	case flag == nil || flag.Changed:
		return false
	case flag.Name == "app-id":
		return true
	case flag.Name == "config":
		return command.Flags().NArg() == 0
	case command.Name() == "unload":
		// What a variable selects for loading must never be what is taken out.
		selection := pflag.NewFlagSet("", pflag.ContinueOnError)
		selectionFlags(selection, new(ingest.Selection))
		if selection.Lookup(flag.Name) != nil {
			return false
		}
	}
	// Another command's flag of the same name is another option.
	return flag.Usage == declared.Usage
}
