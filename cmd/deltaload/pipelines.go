package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/config"
	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/internal/storage"
)

// pipeline is one source on its way into one table.
type pipeline struct {
	// name is empty unless the pipeline is from a config file.
	name          string
	source, table string
	options       ingest.Options
	schedule      ingest.Schedule
}

// flags returns the options that a config file or a variable can set.
func (p *pipeline) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&p.options.AppID, "app-id", ingest.DefaultAppID, "")
	scheduleFlags(flags, &p.schedule)
	loadFlags(flags, &p.options)
	return flags
}

// label names the pipeline in metrics and on the status page.
func (p pipeline) label() string {
	return cmp.Or(p.name, display.Safe(path.Base(filepath.ToSlash(storage.Redact(p.table)))))
}

func configFlag(flags *pflag.FlagSet, target *string) {
	flags.StringVar(target, "config", "", "run the pipelines of this YAML `file`, in place of SOURCE and TABLE")
}

// pipelinesOf returns the pipeline of the arguments, or those of a config file and its address to listen on.
func (a *app) pipelinesOf(command *cobra.Command, configPath string, given pipeline) (pipelines []pipeline, listen string, err error) {
	args := command.Flags().Args()
	if configPath == "" {
		if err := expects("SOURCE", "TABLE")(command, args); err != nil {
			return nil, "", &ingest.UsageError{Err: err}
		}
		given.source, given.table, given.options.AppID = args[0], args[1], a.appID
		return []pipeline{given}, "", nil
	}
	if len(args) > 0 {
		return nil, "", usagef("give either --config or SOURCE and TABLE")
	}
	// Each pipeline has flags of its own, which take the command line anew.
	words, _ := command.Context().Value(commandLine{}).([]string)
	arguments, err := config.Arguments(words, command.Flags())
	if err != nil {
		return nil, "", err
	}
	file, pipelines, err := a.readConfig(configPath, arguments)
	if err != nil {
		return nil, "", err
	}
	for i := range pipelines {
		pipelines[i].options.Force, pipelines[i].options.DryRun = given.options.Force, given.options.DryRun
	}
	return pipelines, file.Listen.Value(), nil
}

const maxConfigProblems = 20

// readConfig checks all that can be checked without a request, and says what is wrong.
func (a *app) readConfig(path string, arguments []config.Setting) (*config.File, []pipeline, error) {
	file, problems := config.Read(path, new(pipeline).flags())
	var pipelines []pipeline
	if len(problems) == 0 {
		pipelines, problems = configure(file, arguments)
	}
	if len(problems) == 0 {
		return file, pipelines, nil
	}
	// A wrong default is wrong in every pipeline.
	said := map[string]bool{}
	for _, problem := range problems {
		if text := storage.RedactText(problem.Error()); !said[text] && len(said) < maxConfigProblems {
			said[text] = true
			a.say("%s", text)
		}
	}
	return nil, nil, usagef("the config file %s cannot be used", path)
}

func configure(file *config.File, arguments []config.Setting) (pipelines []pipeline, problems []error) {
	if address := file.Listen.Value(); address != "" {
		if _, _, err := net.SplitHostPort(address); err != nil {
			problems = append(problems, file.Listen.Blame(errListenAddress))
		}
	}
	declared := new(pipeline).flags()
	arguments = slices.DeleteFunc(arguments, func(s config.Setting) bool { return declared.Lookup(s.Key) == nil })
	variables := config.Variables(declared)
	named := map[string]string{}
	var positions []string // of each pipeline in the file
	for _, entry := range file.Pipelines {
		p, err := newPipeline(entry, config.Overlay(file.Defaults, variables, entry.Options, arguments))
		if err != nil {
			problems = append(problems, err)
			continue
		}
		if where, taken := named[p.name]; taken {
			problems = append(problems, fmt.Errorf("%s: the pipeline at %s has the same name, which by default is its table's; give this one a `name`", entry.Where, where))
		}
		named[p.name] = entry.Where
		pipelines, positions = append(pipelines, p), append(positions, entry.Where)
	}
	conflicts := findCleanupConflicts(pipelines)
	for _, later := range slices.Sorted(maps.Keys(conflicts)) {
		problems = append(problems, fmt.Errorf("%s: the pipeline at %s takes the same files, and one would clean up files before the other has loaded them; "+
			"give that one a clear-delay, or let the other read its archive", positions[later], positions[conflicts[later]]))
	}
	return pipelines, problems
}

func newPipeline(entry config.Pipeline, settings []config.Setting) (p pipeline, err error) {
	for _, location := range []config.Setting{entry.Source, entry.Table} {
		if err := storage.CheckLocation(location.Value()); err != nil {
			return p, location.Blame(err)
		}
	}
	build := func(settings []config.Setting) (p pipeline, err error) {
		flags := p.flags()
		for _, setting := range settings {
			if err := setting.Apply(flags); err != nil {
				return p, err
			}
		}
		return p, nil
	}
	if p, err = build(settings); err != nil {
		return p, err
	}
	for _, setting := range settings {
		if slices.Contains(locationFlags, setting.Key) {
			if err := storage.CheckLocation(setting.Value()); err != nil {
				return p, setting.Blame(err)
			}
		}
	}
	p.name, p.source, p.table = display.Safe(entry.Name.Value()), entry.Source.Value(), entry.Table.Value()
	p.name = p.label()
	return p, config.Check(entry.Where, settings, func(settings []config.Setting) error {
		trial, err := build(settings)
		if err == nil && trial.schedule.PollInterval < 0 {
			err = errors.New("--poll-interval cannot be negative")
		}
		return cmp.Or(err, trial.options.Validate())
	})
}

func (a *app) checkConfigCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check-config FILE",
		Short: "Check a config file without running it",
		Long: `Check a config file and the variables that it uses, and list its pipelines.

No source or table is touched. To see what would load, use copy --config FILE --dry-run.`,
		Example: "  deltaload check-config deltaload.yaml",
		Args:    expects("FILE"),
		RunE: a.action(func(_ context.Context, args []string) error {
			file, pipelines, err := a.readConfig(args[0], nil)
			if err != nil {
				return err
			}
			table := display.NewTable(a.stdout, "PIPELINE", "SOURCE", "TABLE")
			for i, entry := range file.Pipelines {
				name, source, target := pipelines[i].name, storage.Redact(entry.Source.Written), storage.Redact(entry.Table.Written)
				if !a.json {
					table.Row(name, source, target)
				} else if err := display.JSON(a.stdout, map[string]string{"pipeline": name, "source": source, "table": target}); err != nil {
					return err
				}
			}
			if a.json {
				return nil
			}
			return table.Flush()
		}),
	}
}
