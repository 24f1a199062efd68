"""What benchmarks share: their settings, and timing contenders in turns."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    binary: Path
    # scratch is an empty folder, which is deleted after the benchmark.
    scratch: Path
    runs: int
    seed: int
    goal: float
    peers: list[str]
    # A load leaves its results here, for the chart.
    results: dict[str, Run]


Benchmark = Callable[[Settings], bool]

OURS = "deltaload"


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    stdout: str


def timed(*command: object, status: int = 0) -> Run:
    """Times a whole process, its start included."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    # A direct child's peak memory would include that of this process, which it is forked from.
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *words], capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode != status:
        sys.exit(f"{' '.join(words)} failed: {done.stderr[-500:]}")
    return Run(seconds, int(done.stderr.split()[-1]) / 1024, done.stdout)


def own_time(run: Run) -> Run:
    """Takes the seconds that a program printed last, which leave out its start."""
    return Run(float(run.stdout.split()[-1]), run.peak_mb, run.stdout)


def self_timed(script: str, *args: object) -> Run:
    """Runs a peer's Python script, which ends by printing the seconds since its imports."""
    return own_time(timed(sys.executable, script, *args))


def in_turns(contenders: Mapping[str, Callable[[], Run]], runs: int) -> dict[str, Run]:
    """Prints and returns each contender's median time, highest peak and last output."""
    turns = [{who: run() for who, run in contenders.items()} for _ in range(runs)]
    results = {}
    for who in contenders:
        seconds = statistics.median(turn[who].seconds for turn in turns)
        peak = max(turn[who].peak_mb for turn in turns)
        results[who] = Run(seconds, peak, turns[-1][who].stdout)
        print(f"  {who:15} {seconds:7.3f} s  {peak:5.0f} MB peak")
    return results


def verdict(met: bool, figure: str, goal: str) -> bool:
    print(f"  {figure} (goal: {goal}){'' if met else ': MISSED'}", flush=True)
    return met


def expect(what: str, found: object, wanted: object) -> None:
    """Ends the run if a contender did other work than it was timed for."""
    if found != wanted:
        sys.exit(f"WRONG: {what} is {found}, not {wanted}")


@contextmanager
def watching(
    binary: Path, zone: Path, table: Path
) -> Iterator[subprocess.Popen[bytes]]:
    command = [str(binary), "watch", str(zone), str(table)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()
    expect("the exit status of watch", process.returncode, 0)
