"""What a zone of 100,000 files costs once they are all loaded."""

import json
import os
import time
from pathlib import Path

from measure import OURS, Settings, expect, in_turns, timed, verdict, watching

FOLDERS, FILES = 100, 100_000
IDLE_SECONDS_A_RUN = 30


def loaded_zone(settings: Settings) -> tuple[Path, Path]:
    zone, table = settings.scratch / "zone", settings.scratch / "table"
    for folder in range(FOLDERS):
        (zone / f"day-{folder:03}").mkdir(parents=True)
    for number in range(FILES):
        file = zone / f"day-{number * FOLDERS // FILES:03}" / f"part-{number:06}.csv"
        file.write_text(f"id,note\n{number},drop\n")
    first = timed(settings.binary, "copy", zone, table, "--json")
    expect("files_loaded", json.loads(first.stdout)["files_loaded"], FILES)
    print(f"  the first load took {first.seconds:.2f} s and {first.peak_mb:.0f} MB")
    return zone, table


def rerun(settings: Settings) -> bool:
    zone, table = loaded_zone(settings)
    contenders = {
        OURS: lambda: timed(settings.binary, "copy", zone, table, "--json"),
        "find": lambda: timed("find", zone, "-printf", r"%s %T@\n"),
    }
    results = in_turns(contenders, settings.runs)
    expect("files_skipped", json.loads(results[OURS].stdout)["files_skipped"], FILES)
    ratio = results[OURS].seconds / results["find"].seconds
    return verdict(ratio <= 2, f"{ratio:.2f}x find's time", "at most 2x")


def cpu_seconds(pid: int) -> float:
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system = after_name[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def idle_watch(settings: Settings) -> bool:
    """Counts from the end of the first scan. Later scans are rare, so this needs minutes."""
    zone, table = loaded_zone(settings)
    seconds = IDLE_SECONDS_A_RUN * settings.runs
    with watching(settings.binary, zone, table) as watch:
        start_up = -1.0
        while start_up != (start_up := cpu_seconds(watch.pid)):
            time.sleep(1)
        time.sleep(seconds)
        percent = 100 * (cpu_seconds(watch.pid) - start_up) / seconds
    print(f"  the start and first scan took {start_up:.2f} CPU s")
    return verdict(
        percent < 1, f"{percent:.2f}% of a core over {seconds} s", "under 1%"
    )


BENCHMARKS = {"rerun": rerun, "idle-watch": idle_watch}
