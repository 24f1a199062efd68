"""Kills and full disks neither lose nor double a row."""

import random
import resource
import signal
import subprocess
import time
from contextlib import ExitStack

from deltalake import DeltaTable
from landing import wait_until

KILLS = 100


def footprint(landing):
    return len(list(landing.table.iterdir())), landing.version()


def race_and_kill(landing, delays):
    """Kills a copy at each delay after the first write. Returns how many were still alive."""
    before = footprint(landing)
    with ExitStack() as stack:
        racers = [
            stack.enter_context(landing.running("copy", "--commit-files", "2"))
            for _ in delays
        ]
        wait_until(
            lambda: (
                footprint(landing) != before
                or any(r.poll() is not None for r in racers)
            ),
            "a copy writes",
        )
        start = time.monotonic()
        for racer, delay in zip(racers, sorted(delays), strict=True):
            time.sleep(max(0, start + delay - time.monotonic()))
            racer.kill()
        statuses = [racer.wait() for racer in racers]
    assert set(statuses) <= {0, -signal.SIGKILL}, landing.output()[-2000:]
    return statuses.count(-signal.SIGKILL)


def test_racing_copies_killed_during_loads(landing):
    rng = random.Random(1)
    landing.load("first.csv")
    window, interrupted, killed = 0.02, 0, 0
    for round in range(4 * KILLS):
        for number in range(4):
            landing.drop(f"{round}-{number}.csv", rng.randint(1, 1000))
        alive = race_and_kill(landing, [rng.uniform(0, window) for _ in range(3)])
        # A round counts if writing had begun and rows were still to load. The window
        # follows the machine's speed, so that kills fall all through a load.
        if landing.status()["rows"] < sum(map(len, landing.dropped.values())):
            interrupted, killed, window = interrupted + 1, killed + alive, window * 1.1
        else:
            window *= 0.7
        if interrupted == KILLS:
            break
    print(f"{killed} processes killed in {interrupted} of {round + 1} rounds")
    assert interrupted == KILLS
    assert killed >= 2 * KILLS
    assert landing.version() > KILLS, "the killed processes made too little progress"

    landing.copy()
    assert landing.ids() == landing.ids_of()
    loads = landing.deltaload.json_lines("files", landing.table)
    assert sorted(load["name"] for load in loads) == sorted(landing.dropped)
    landing.assert_nothing_reloads()


def test_racing_copies_create_one_table(landing):
    for number in range(20):
        landing.drop(f"{number}.csv")
    with ExitStack() as stack:
        racers = [
            stack.enter_context(landing.running("copy", "--commit-files", "1"))
            for _ in range(3)
        ]
        assert [racer.wait(60) for racer in racers] == [0, 0, 0], landing.output()
    assert landing.ids() == landing.ids_of()


def test_a_full_disk_leaves_the_table_as_it_was(landing):
    version = landing.load("a.csv")
    files = DeltaTable(landing.table).file_uris()
    landing.drop("b.csv", 50_000)
    for room in 0, 100, 20_000:
        done = subprocess.run(
            [landing.deltaload.binary, "copy", landing.zone, landing.table],
            preexec_fn=lambda room=room: resource.setrlimit(
                resource.RLIMIT_FSIZE, (room, room)
            ),
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert done.returncode == 1, done.stderr
        assert "file too large" in done.stderr
        assert landing.version() == version
        assert landing.ids() == landing.ids_of("a.csv")
        assert [str(file) for file in landing.table.glob("*.parquet")] == files
    assert landing.copy()["files_loaded"] == 1
    assert landing.ids() == landing.ids_of()
