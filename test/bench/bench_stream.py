"""A watch with default settings, under a steady stream of small files."""

import json
import statistics
import time
from datetime import datetime
from pathlib import Path

from bench_backlog import cpu_seconds
from bench_load import WORKLOADS
from measure import Settings, expect, timed, verdict, watching
from workloads import generate

FILES_A_SECOND = 500


def stream(settings: Settings) -> bool:
    workload = WORKLOADS["drops"]
    files = sorted(
        generate(workload, settings.scratch / "all", settings.seed).iterdir()
    )
    zone, table = settings.scratch / "zone", settings.scratch / "table"
    zone.mkdir()
    dropped: list[float] = []
    with watching(settings.binary, zone, table) as watch:
        start = time.time() + 1
        for number, file in enumerate(files):
            time.sleep(max(start + number / FILES_A_SECOND - time.time(), 0))
            dropped.append(time.time())
            file.rename(zone / file.name)
        share = cpu_seconds(watch.pid) / (time.time() - start)
        time.sleep(3)
        status = Path(f"/proc/{watch.pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    history = timed(settings.binary, "history", table, "--json").stdout.splitlines()
    committed = sorted(
        datetime.fromisoformat(entry["timestamp"]).timestamp()
        for entry in map(json.loads, history)
        for _ in range(int(entry.get("metrics", {}).get("numSourceFiles", 0)))
    )
    expect("the number of files", len(committed), len(files))
    waits = [end - begin for begin, end in zip(dropped, committed, strict=True)]
    print(f"  {100 * share:.0f}% of a core, {len(history)} commits")
    figure = f"a file waits {statistics.median(waits):.2f} s, at most {max(waits):.2f}"
    return all(
        [
            verdict(max(waits) < 2, figure, "under 2 s"),
            verdict(peak < 200, f"{peak:.0f} MB peak", "under 200"),
        ]
    )


BENCHMARKS = {"stream": stream}
