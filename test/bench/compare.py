"""Runs benchmarks of deltaload, beside its peers where it has any. Exits 1 if a goal is missed.

Each bench_*.py in this folder adds its BENCHMARKS: a name for each function that takes the
Settings, prints what it measured and returns whether the goal was met. The file's own name
(`load` for bench_load.py) chooses all of those, and `all` chooses everything.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

import chart
from measure import Benchmark, Run, Settings
from peers import PEERS

DEFAULT = "load"


def catalogue() -> dict[str, dict[str, Benchmark]]:
    """Maps each word that may be asked for to the benchmarks that it stands for."""
    groups: dict[str, dict[str, Benchmark]] = {
        file.stem.removeprefix("bench_"): importlib.import_module(file.stem).BENCHMARKS
        for file in sorted(Path(__file__).parent.glob("bench_*.py"))
    }
    every = {name: run for group in groups.values() for name, run in group.items()}
    return {name: {name: run} for name, run in every.items()} | groups | {"all": every}


def main() -> int:
    choices = catalogue()
    # A shared disk's speed varies tenfold.
    memory = "/dev/shm" if Path("/dev/shm").is_dir() else None
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument(
        "names", nargs="*", help=f"{', '.join(choices)} (default {DEFAULT})"
    )
    parser.add_argument(
        "--peers", default=",".join(PEERS), help="for loads (default %(default)s)"
    )
    parser.add_argument("--runs", type=int, default=5, help="of each contender")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--goal", type=float, default=2.0, help="a load's speed over the fastest peer's"
    )
    parser.add_argument(
        "--folder", default=memory, help="for input and output (default %(default)s)"
    )
    parser.add_argument(
        "--chart", type=Path, help="an SVG file to draw, if all headline loads are run"
    )
    options = parser.parse_intermixed_args()
    names, peers = options.names or [DEFAULT], options.peers.split(",")
    if unknown := (set(names) - set(choices)) | (set(peers) - set(PEERS)):
        parser.error(f"unknown: {', '.join(sorted(unknown))}; see --help")
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    missed = []
    results: dict[str, dict[str, Run]] = {}
    chosen = {name: run for word in names for name, run in choices[word].items()}
    for name, run in chosen.items():
        print(name, flush=True)
        with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
            settings = Settings(
                binary=options.binary.resolve(),
                scratch=Path(scratch).resolve(),
                runs=options.runs,
                seed=options.seed,
                goal=options.goal,
                peers=peers,
                results=results.setdefault(name, {}),
            )
            if not run(settings):
                missed.append(name)
    if options.chart and choices[DEFAULT].keys() <= results.keys():
        options.chart.write_text(
            chart.draw({name: results[name] for name in choices[DEFAULT]})
        )
    if missed:
        print("Goal missed:", ", ".join(missed))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
