// Command deltaload loads CSV, JSON and Parquet drops into a Delta Lake table,
// each exactly once. It holds flags, output and exit codes, and no ingestion logic.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	_ "github.com/deltaload/deltaload/cmd/deltaload/internal/collector"
	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// version is set by the Makefile.
var version string

const (
	exitDone      = 0
	exitFailed    = 1
	exitUsage     = 2
	exitAttention = 3
)

// errAttention ends a command that has said itself what is rejected, missing or does not reconcile.
var errAttention = errors.New("some files need attention")

func init() { cobra.EnableCommandSorting = false }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal kills the process at once, which is safe at any moment.
	context.AfterFunc(ctx, stop)
	a := &app{stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.runWithShutdownTimeout(ctx, os.Args[1:]))
}

// app is what all commands share.
type app struct {
	stdout, stderr io.Writer
	appID          string
	json           bool
	// table is the TABLE argument of the running command, for messages.
	table string
	// started tells errors of the command from errors in its arguments.
	started bool
	// isWatching is set once a watch runs, for which a signal is the normal end.
	isWatching atomic.Bool
}

// run executes the command line args, and returns the exit status.
func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	a.useVariables(root, args)
	command, err := root.ExecuteContextC(ctx)
	_, misused := errors.AsType[*ingest.UsageError](err)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errAttention):
		return exitAttention
	case misused || !a.started:
		a.say("deltaload: %s", storage.RedactText(err.Error()))
		a.say("See `%s --help`.", command.CommandPath())
		return exitUsage
	case errors.Is(err, context.Canceled):
		a.say(interruptedMessage)
	default:
		a.say("deltaload: %s", explain(err, a.table, a.appID))
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "deltaload",
		Short: "Load CSV, JSON and Parquet files into a Delta Lake table, each exactly once",
		Long: `Load CSV, JSON and Parquet files into a Delta Lake table, each exactly once.

Exit status: 0 done; 1 failed; 2 wrong usage; 3 done, but files or rows were
rejected, are missing or do not reconcile.`,
		Example: `  deltaload copy landing/ tables/orders     load what is new, and exit
  deltaload watch landing/ tables/orders    keep loading
  deltaload files tables/orders             see what became of each file`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	plainSwitches(root)
	root.PersistentFlags().StringVar(&a.appID, "app-id", ingest.DefaultAppID, "`name` of the ledger, and of its marker in the log")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print results as JSON")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID, command.Flags().SortFlags = title, false
			root.AddCommand(command)
		}
	}
	group("Load:", a.copyCommand(), a.watchCommand(), a.adoptCommand(), a.checkConfigCommand())
	group("Look:", a.statusCommand(), a.filesCommand(), a.rejectsCommand(), a.historyCommand(), a.showCommand())
	group("Recover:", a.restoreCommand(), a.replayCommand(), a.unloadCommand(), a.repairCommand(), a.fsckCommand())
	group("Keep up:", a.verifyCommand(), a.optimizeCommand(), a.vacuumCommand())
	return root
}

// plainSwitches keeps the flag library from adding [=true|false] to each switch in the help.
func plainSwitches(root *cobra.Command) {
	const suffix = "[=true|false]"
	usage := root.UsageFunc()
	root.SetUsageFunc(func(command *cobra.Command) error {
		var text strings.Builder
		out := command.OutOrStderr()
		command.SetOut(&text)
		err := usage(command)
		command.SetOut(out)
		fmt.Fprint(out, strings.ReplaceAll(text.String(), suffix, strings.Repeat(" ", len(suffix))))
		return err
	})
}

// action adapts a command's body, whose last argument is TABLE.
func (a *app) action(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := checkLocations(command, args); err != nil {
			return err
		}
		a.started = true
		if len(args) > 0 {
			a.table = args[len(args)-1]
		}
		return body(command.Context(), args)
	}
}

// expects checks the number of arguments, and names them if it is wrong.
func expects(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != len(names) {
			return fmt.Errorf("%s takes the arguments %v, but got %d (quote a glob, so that the shell leaves it alone)", command.Name(), names, len(args))
		}
		return nil
	}
}

func usagef(format string, args ...any) error {
	return &ingest.UsageError{Err: fmt.Errorf(format, args...)}
}

// say writes a line for people to stderr.
func (a *app) say(format string, args ...any) { display.Line(a.stderr, format, args...) }

// print writes a line of the result to stdout.
func (a *app) print(format string, args ...any) { display.Line(a.stdout, format, args...) }

// explain adds the remedies that only the command line can spell out.
func explain(err error, table, appID string) string {
	if _, unknown := errors.AsType[*deltalog.PartitionTimeZoneError](err); unknown {
		return fmt.Sprintf("%v; set it once with `deltaload copy --property %s=ZONE`, where ZONE is a name such as UTC", err, deltalog.PartitionTimeZoneProperty)
	}
	fault, faulty := errors.AsType[*ledger.RepairNeededError](err)
	if !faulty {
		return err.Error()
	}
	command := "deltaload repair " + display.ShellWord(storage.Redact(table))
	if appID != ingest.DefaultAppID {
		command += " --app-id " + display.ShellWord(appID)
	}
	if fault.Clone {
		return fmt.Sprintf("%v; run `%s`, with --from ORIGINAL if it asks for that", err, command)
	}
	return fmt.Sprintf("%v; run `%s`", err, command)
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
