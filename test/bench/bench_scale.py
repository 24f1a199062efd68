"""How a load grows with its input, and shrinks with cores."""

import shutil
from functools import partial
from pathlib import Path

from bench_load import WORKLOADS
from measure import Run, Settings, in_turns, timed, verdict
from workloads import generate

TIMES = 10


def copy(settings: Settings, zone: Path, *wrapper: str) -> Run:
    table = settings.scratch / "table"
    shutil.rmtree(table, ignore_errors=True)
    return timed(*wrapper, settings.binary, "copy", zone, table)


def ten_times(name: str, settings: Settings) -> bool:
    small = generate(WORKLOADS[name], settings.scratch / "small", settings.seed)
    large = settings.scratch / "large"
    large.mkdir()
    for file in small.iterdir():
        for number in range(TIMES):
            shutil.copyfile(file, large / f"{number}-{file.name}")
    contenders = {
        "once": partial(copy, settings, small),
        "ten times": partial(copy, settings, large),
    }
    once, many = in_turns(contenders, settings.runs).values()
    growth = many.seconds / once.seconds
    return all(
        [
            verdict(growth <= 11, f"{growth:.1f}x the time", "at most 11x"),
            verdict(many.peak_mb < 200, f"{many.peak_mb:.0f} MB peak", "under 200"),
        ]
    )


def cores(name: str, settings: Settings) -> bool:
    zone = generate(WORKLOADS[name], settings.scratch / "zone", settings.seed)
    contenders = {
        "1 core": partial(copy, settings, zone, "taskset", "--cpu-list", "0"),
        "2 cores": partial(copy, settings, zone, "taskset", "--cpu-list", "0,1"),
    }
    one, two = in_turns(contenders, settings.runs).values()
    gain = one.seconds / two.seconds
    return verdict(gain >= 1.5, f"{gain:.2f}x as fast on two", "1.5x")


BENCHMARKS = {
    f"{name}-10x": partial(ten_times, name) for name in ["orders", "events", "drops"]
} | {f"{name}-cores": partial(cores, name) for name in WORKLOADS}
