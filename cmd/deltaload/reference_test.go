package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deltaload/deltaload/ingest"
)

const referenceMark = "<!-- From here on, this page is made from --help: go test ./cmd/deltaload -update -->\n"

func flagTable(page *strings.Builder, flags *pflag.FlagSet, except *pflag.FlagSet) {
	header := "\n| Option | Meaning |\n|---|---|\n"
	flags.VisitAll(func(flag *pflag.Flag) {
		if except != nil && except.Lookup(flag.Name) != nil {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		if flag.NoOptDefVal != "" {
			value = ""
		}
		if !strings.Contains(" false 0 0s [] ", " "+flag.DefValue+" ") && flag.DefValue != "" {
			usage += " (default " + flag.DefValue + ")"
		}
		fmt.Fprintf(page, "%s| `%s` | %s |\n", header, strings.TrimSpace("--"+flag.Name+" "+value), strings.NewReplacer("|", `\|`, "*", `\*`).Replace(usage))
		header = ""
	})
}

func commandSection(page *strings.Builder, command *cobra.Command, shared *pflag.FlagSet) {
	about := command.Long
	if about == "" {
		about = command.Short + "."
	}
	fmt.Fprintf(page, "\n## %s\n\n```text\ndeltaload %s\n```\n\n%s\n", command.Name(), command.Use, strings.ReplaceAll(about, "*", `\*`))
	if command.Flags().Lookup("on-error") == nil {
		shared = nil
	} else {
		page.WriteString("\nIt takes the [load options](#load-options), and:\n")
	}
	flagTable(page, command.Flags(), shared)
}

func TestReferenceMatchesHelp(t *testing.T) {
	const path = "../../docs/commands.md"
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(stored), referenceMark)
	var page strings.Builder
	page.WriteString(introduction + referenceMark + "\n## Options of every command\n")
	root := (&app{stdout: io.Discard, stderr: io.Discard}).rootCommand()
	flagTable(&page, root.PersistentFlags(), nil)
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	shared.SortFlags = false
	loadFlags(shared, &ingest.Options{})
	for _, command := range root.Commands() {
		commandSection(&page, command, shared)
	}
	page.WriteString("\n## Load options\n")
	flagTable(&page, shared, nil)

	if *update {
		err = os.WriteFile(path, []byte(page.String()), 0o666)
	} else if page.String() != string(stored) {
		t.Fatal("docs/commands.md differs from --help; run go test ./cmd/deltaload -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}
