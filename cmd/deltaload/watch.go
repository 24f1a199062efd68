package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/cmd/deltaload/internal/monitor"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/internal/storage"
)

func (a *app) watchCommand() *cobra.Command {
	var given pipeline
	var configPath, listen string
	command := &cobra.Command{
		Use:   "watch SOURCE TABLE",
		Short: "Keep loading files as they arrive",
		Long: `Keep loading files as they arrive, until SIGTERM or Ctrl-C.

The first file after a quiet spell commits at once. A missing zone or failing
storage is logged and tried again. Logs go to stderr, as JSON with --json.`,
		Example: `  deltaload watch landing/ tables/orders
  deltaload watch landing/ tables/orders --commit-interval 30s --listen localhost:9090
  deltaload watch --config deltaload.yaml`,
	}
	command.RunE = a.action(func(ctx context.Context, _ []string) error {
		pipelines, listenInFile, err := a.pipelinesOf(command, configPath, given)
		if err != nil {
			return err
		}
		if given.options.DryRun {
			return a.copyAll(ctx, pipelines)
		}
		if !command.Flags().Changed("listen") {
			listen = listenInFile
		}
		return a.watchAll(ctx, pipelines, listen)
	})
	command.Flags().BoolVar(&given.options.DryRun, "dry-run", false, "show what the first scan would load, write nothing, and exit")
	configFlag(command.Flags(), &configPath)
	listenFlag(command.Flags(), &listen)
	scheduleFlags(command.Flags(), &given.schedule)
	loadFlags(command.Flags(), &given.options)
	return completeChoices(command)
}

func scheduleFlags(flags *pflag.FlagSet, s *ingest.Schedule) {
	flags.Var(optionalDuration(&s.CommitInterval, ingest.DefaultCommitInterval), "commit-interval", "least time between commits under a steady stream")
	flags.DurationVar(&s.PollInterval, "poll-interval", ingest.DefaultPollInterval, "time between scans of the whole zone")
	flags.Var(choice(&s.Compact, ingest.CompactAuto, ingest.CompactAuto, ingest.CompactOn, ingest.CompactOff),
		"compact", "merge the watch's small data files in the background: on, off, or auto for tables that deltaload created")
}

func listenFlag(flags *pflag.FlagSet, target *string) {
	flags.StringVar(target, "listen", "", "serve metrics, health and a status page at this `address`, such as localhost:9090")
}

// watchAll returns when ctx ends, or when no pipeline is left running.
func (a *app) watchAll(ctx context.Context, pipelines []pipeline, listen string) error {
	a.isWatching.Store(true)
	log, budget := a.logger(), newBudget()
	monitors := make([]*monitor.Pipeline, len(pipelines))
	for i, p := range pipelines {
		monitors[i] = monitor.NewPipeline(p.description())
	}
	if listen != "" {
		server, err := serve(listen, monitors, log)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	if only := pipelines[0]; only.name == "" {
		return only.watch(ctx, budget, monitors[0], log)
	}
	var watches sync.WaitGroup
	var failed atomic.Int64
	for i, p := range pipelines {
		watches.Go(func() {
			log := log.With("pipeline", p.name)
			if err := p.watch(ctx, budget, monitors[i], log); err != nil {
				failed.Add(1)
				monitors[i].Stop(err)
				log.Error("failed; will not try again", "error", explain(err, p.table, p.options.AppID))
			}
		})
	}
	if watches.Wait(); failed.Load() > 0 {
		return fmt.Errorf("%d of %s failed", failed.Load(), display.Count(len(pipelines), "pipeline"))
	}
	return nil
}

func (p pipeline) watch(ctx context.Context, budget *ingest.Budget, follower *monitor.Pipeline, log *slog.Logger) error {
	p.options.Budget, p.options.Hooks = budget, follower.Hooks(logHooks(log, p.table, p.options.AppID))
	loader, err := ingest.NewLoader(ctx, p.source, p.table, p.options)
	if err != nil {
		return err
	}
	follower.Follow(loader)
	log.Info("watching", "source", storage.Redact(p.source), "table", storage.Redact(p.table))
	defer log.Info("stopped")
	return loader.Watch(ctx, p.schedule)
}

func (p pipeline) description() monitor.Description {
	return monitor.Description{
		Name: p.label(), Source: storage.Redact(p.source), Table: storage.Redact(p.table), Shard: p.options.Shard,
		Explain: func(err error) string { return explain(err, p.table, p.options.AppID) },
		Command: func(verb string, options ...string) string {
			if cmp.Or(p.options.AppID, ingest.DefaultAppID) != ingest.DefaultAppID {
				options = append(options, "--app-id", p.options.AppID)
			}
			command := "deltaload " + verb + " " + display.ShellWord(storage.Redact(p.table))
			for _, option := range options {
				command += " " + display.ShellWord(option)
			}
			return command
		},
	}
}

func serve(address string, monitors []*monitor.Pipeline, log *slog.Logger) (*http.Server, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, &ingest.UsageError{Err: errListenAddress}
	}
	server, err := monitor.NewServer(buildVersion(), monitors)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	server.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	log.Info("listening", "address", listener.Addr().String())
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("no longer listening", "error", err)
		}
	}()
	return server, nil
}

var errListenAddress = errors.New("--listen takes an address such as localhost:9090 or :9090")

func (a *app) logger() *slog.Logger {
	if a.json {
		return slog.New(slog.NewJSONHandler(a.stderr, nil))
	}
	return slog.New(slog.NewTextHandler(a.stderr, nil))
}

func logHooks(log *slog.Logger, table, appID string) ingest.Hooks {
	failing := false
	return ingest.Hooks{
		File: func(file ingest.FileResult) {
			for _, note := range file.Notes {
				log.Info("note", "file", file.Name, "text", note)
			}
			switch {
			case file.Outcome == ingest.Loaded && file.SkippedRows > 0:
				log.Warn("rows left out", "file", file.Name, "rows", file.SkippedRows)
			case file.Outcome == ingest.Skipped && !file.NeedsAttention() || file.Outcome == ingest.Waiting:
				log.Info(string(file.Outcome), "file", file.Name, "reason", file.Reason)
			case file.NeedsAttention():
				log.Warn(string(file.Outcome), "file", file.Name, "reason", file.Reason)
			}
		},
		Commit: func(commit ingest.CommitResult) {
			log.Info("committed", "version", commit.Version, "files", commit.Files, "rows", commit.Rows,
				"bytes", commit.Bytes, "took", commit.Took.Round(time.Microsecond))
		},
		Note: func(note string) { log.Info("note", "text", note) },
		Pass: func(_ *ingest.Report, err error) {
			if err != nil {
				log.Error("failed; will try again", "error", explain(err, table, appID))
			} else if failing {
				log.Info("recovered")
			}
			failing = err != nil
		},
	}
}
