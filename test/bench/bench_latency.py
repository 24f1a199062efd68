"""How soon one small file is in the table."""

import json
import shutil
import statistics
import time
from pathlib import Path

from measure import OURS, Run, Settings, expect, in_turns, timed, verdict, watching

ROWS = 50
ONE_KB = "id,city,amount\n" + "".join(
    f"{1000 + i},Trondheim,{10 + i}.25\n" for i in range(ROWS)
)
# Longer than the default --commit-interval, so that the zone counts as idle.
QUIET_SECONDS = 1.2


def first_file(settings: Settings) -> bool:
    """A 1 KB file into a new table, with the start of the process."""
    zone, table = settings.scratch / "zone", settings.scratch / "table"
    zone.mkdir()
    (zone / "a.csv").write_text(ONE_KB)

    def copy() -> Run:
        shutil.rmtree(table, ignore_errors=True)
        return timed(settings.binary, "copy", zone, table, "--json")

    ours = in_turns({OURS: copy}, 5 * settings.runs)[OURS]
    expect("rows_loaded", json.loads(ours.stdout)["rows_loaded"], ROWS)
    return verdict(ours.seconds < 0.05, f"{1000 * ours.seconds:.1f} ms", "under 50 ms")


def seconds_to_commit(zone: Path, table: Path, version: int) -> float:
    staged, entry = zone.with_name("staged"), table / f"_delta_log/{version:020}.json"
    staged.write_text(ONE_KB)
    start = time.perf_counter()
    staged.rename(zone / f"{version}.csv")
    while not entry.exists():
        if time.perf_counter() - start > 30:
            raise SystemExit(f"watch did not commit version {version}")
        time.sleep(0.0005)
    return time.perf_counter() - start


def watch_latency(settings: Settings) -> bool:
    """From a rename into an idle, watched zone until the log entry is there."""
    zone, table = settings.scratch / "zone", settings.scratch / "table"
    zone.mkdir()
    millis: list[float] = []
    with watching(settings.binary, zone, table):
        seconds_to_commit(zone, table, 0)
        for _ in range(3 * settings.runs):
            time.sleep(QUIET_SECONDS)
            millis.append(1000 * seconds_to_commit(zone, table, len(millis) + 1))
    status = json.loads(timed(settings.binary, "status", table, "--json").stdout)
    expect("the number of rows", status["rows"], ROWS * (len(millis) + 1))
    median = statistics.median(millis)
    figure = f"median {median:.1f} ms, longest {max(millis):.1f} ms, of {len(millis)}"
    return verdict(median <= 100, figure, "median within 100 ms")


BENCHMARKS = {"first-file": first_file, "watch-latency": watch_latency}
