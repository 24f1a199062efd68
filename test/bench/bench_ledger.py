"""What a ledger of millions of files costs, beside one of a thousand."""

import json
import random
import statistics
import subprocess
from functools import partial
from pathlib import Path

from following import feeding
from measure import Run, Settings, expect, in_turns, timed, verdict

SMALL, COMMITS = 1000, 300


def filled(settings: Settings, files: int) -> tuple[Path, Path]:
    zone, table = (settings.scratch / str(files) / name for name in ("zone", "table"))
    zone.mkdir(parents=True)
    (zone / "first.csv").write_text("id\n0\n")
    timed(settings.binary, "copy", zone, table)
    fill = ["go", "run", "./fill", str(table), str(zone), str(files - 1)]
    subprocess.run(fill, cwd=Path(__file__).parent, check=True)
    return zone, table


def at_scale(files: int, settings: Settings) -> bool:
    """Opening is a whole `copy` that has one file to skip. Goals are set for a million files."""
    small, large = filled(settings, SMALL), filled(settings, files)

    def command(*words: object) -> Run:
        return timed(settings.binary, *words, "--json")

    results = in_turns(
        {
            "open": partial(command, "copy", *large),
            "status": partial(command, "status", large[1]),
            "files --state": partial(command, "files", large[1], "--state", "rejected"),
            "history": partial(command, "history", large[1]),
        },
        settings.runs,
    )
    expect("the loads", json.loads(results["status"].stdout)["files"]["loaded"], files)

    rng = random.Random(settings.seed)
    seconds: list[list[float]] = [[], []]
    with (
        feeding(settings.binary, *small) as few,
        feeding(settings.binary, *large) as many,
    ):
        for number in range(COMMITS):
            for feed, times in zip((few, many), seconds, strict=True):
                name = f"{rng.getrandbits(64):016x}.csv"
                times.append(feed.commit(name, f"id\n{number}\n"))
        print(f"  watch holds {many.resident_mb():.0f} MB")
    base, scaled = map(statistics.median, seconds)
    opening = results["open"]
    met = [
        verdict(
            opening.seconds < 1 and opening.peak_mb < 256,
            f"opens in {opening.seconds:.2f} s and {opening.peak_mb:.0f} MB",
            "under 1 s and 256 MB",
        ),
        verdict(
            scaled <= 2 * base,
            f"a commit takes {scaled * 1000:.2f} ms, {scaled / base:.2f}x that with {SMALL} files",
            "at most 2x",
        ),
    ]
    return all(met) or files > 1_000_000


BENCHMARKS = {
    "ledger-1m": partial(at_scale, 1_000_000),
    "ledger-10m": partial(at_scale, 10_000_000),
}
