"""What the start of a process costs, and loads through the Go API, which have none."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import deltalake
import peers
from bench_load import WORKLOADS
from measure import OURS, Run, Settings, expect, in_turns, own_time, timed, verdict
from workloads import Workload, generate, orders

API = "Go API"


def side_by_side(
    workload: Workload, names: list[str], runs: int, settings: Settings
) -> tuple[dict[str, Run], dict[str, Run]]:
    """Returns the times of whole processes, and then those from after their start."""
    zone = generate(workload, settings.scratch / "zone", settings.seed)
    table, embedded = settings.scratch / "table", settings.scratch / "embedded"
    source = Path(__file__).with_name("embedded")
    subprocess.run(["go", "build", "-o", embedded, "."], cwd=source, check=True)
    commands: dict[str, list[object]] = {
        OURS: [settings.binary, "copy"],
        API: [embedded],
    }

    def load(who: str) -> Run:
        shutil.rmtree(table, ignore_errors=True)
        run = timed(
            *commands.get(who, [sys.executable, peers.__file__, who]), zone, table
        )
        if who in commands:
            rows = deltalake.DeltaTable(table).count()
            expect("the number of rows", rows, workload.files * workload.rows_per_file)
        return run

    def started(who: str) -> Run:
        return own_time(load(who))

    print("  as processes")
    whole = in_turns({who: partial(load, who) for who in [OURS, *names]}, runs)
    print("  once started")
    return whole, in_turns({who: partial(started, who) for who in [API, *names]}, runs)


def is_faster(who: str, results: dict[str, Run], goal: float) -> bool:
    best = min(results.keys() - {who}, key=lambda peer: results[peer].seconds)
    speed = results[best].seconds / results[who].seconds
    figure = f"{who}: {1000 * results[who].seconds:.1f} ms, {speed:.2f}x {best}"
    return verdict(speed >= goal, figure, f"{goal}x")


def one_kb(settings: Settings) -> bool:
    workload, goal = Workload(".csv", 1, 7, orders), 0.75 * settings.goal
    whole, started = side_by_side(workload, settings.peers, 3 * settings.runs, settings)
    mixed = min(started[peer].seconds for peer in settings.peers) / whole[OURS].seconds
    print(f"  {mixed:.2f}x with the start on deltaload's side alone")
    return all([is_faster(OURS, whole, goal), is_faster(API, started, goal)])


def large(settings: Settings) -> bool:
    _, started = side_by_side(
        WORKLOADS["orders"], settings.peers, settings.runs, settings
    )
    return is_faster(API, started, settings.goal)


BENCHMARKS = {"1-kb": one_kb, "api": large}
