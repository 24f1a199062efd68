"""Loads from and into MinIO, with 30 ms added to each request."""

import itertools
import json
import random
import sys
from collections.abc import Mapping
from pathlib import Path

from measure import OURS, Run, Settings, expect, in_turns, timed, verdict

sys.path.append(str(Path(__file__).parents[1] / "interop"))

import emulator  # noqa: E402

LATENCY_MS = 30
HEADER = "id,city,amount\n"


def lines(count: int, chance: random.Random) -> str:
    return "".join(
        f"{chance.getrandbits(40)},town {chance.randrange(500)},{chance.randrange(10**6) / 100}\n"
        for _ in range(count)
    )


def load(settings: Settings, objects: Mapping[str, str], rows: int) -> tuple[Run, int]:
    """Returns the median run, and the number of requests in the last."""
    with emulator.start("s3") as server:
        zone, tables = f"{server.url}/zone", itertools.count()
        server.put({f"{zone}/{name}": text for name, text in objects.items()})
        env = [f"{name}={value}" for name, value in server.proxy_env.items()]

        def copy() -> Run:
            server.set_faults(latency_ms=LATENCY_MS)
            table = f"{server.url}/table{next(tables)}"
            return timed("env", *env, settings.binary, "copy", zone, table, "--json")

        ours = in_turns({OURS: copy}, settings.runs)[OURS]
        expect("rows_loaded", json.loads(ours.stdout)["rows_loaded"], rows)
        return ours, server.counts()["total"]


def small_objects(settings: Settings) -> bool:
    """2,000 objects of 50 rows."""
    chance = random.Random(settings.seed)
    objects = {f"{i}.csv": HEADER + lines(50, chance) for i in range(2000)}
    ours, requests = load(settings, objects, 2000 * 50)
    figure = f"{ours.seconds:.2f} s, {requests} requests"
    return verdict(ours.seconds < 5, figure, "under 5 s")


def large_object(settings: Settings) -> bool:
    """One object of about 240 MB. The emulator and the proxy share our processors, so there is no goal."""
    text = HEADER + 8 * lines(1_000_000, random.Random(settings.seed))
    ours, requests = load(settings, {"large.csv": text}, 8_000_000)
    megabytes = len(text) / 1e6
    print(
        f"  {megabytes:.0f} MB at {megabytes / ours.seconds:.0f} MB/s, {requests} requests"
    )
    return True


BENCHMARKS = {"small-objects": small_objects, "large-object": large_object}
