"""Compacts and Z-orders a table of small files, beside delta-rs. Run as a script, this is its turn."""

import json
import os
import shutil
import sys
import time
from functools import partial

from deltalake import DeltaTable, WriterProperties
from measure import OURS, Run, Settings, expect, in_turns, self_timed, timed, verdict
from workloads import Workload, generate, orders, trips

ZORDER_SIZE = 8 << 20


def optimize(workload: Workload, zorder: str, settings: Settings) -> bool:
    zone = generate(workload, settings.scratch / "zone", settings.seed)
    loaded, table = settings.scratch / "loaded", settings.scratch / "table"
    timed(settings.binary, "copy", zone, loaded, "--commit-files", 1)
    options = ["--zorder", zorder, "--target-size", ZORDER_SIZE] if zorder else []
    sizes = {}

    def turn(who: str) -> Run:
        shutil.rmtree(table, ignore_errors=True)
        shutil.copytree(loaded, table, copy_function=os.link)
        if who == OURS:
            run = timed(settings.binary, "optimize", table, *options)
        else:
            run = self_timed(__file__, table, zorder, who.partition(" ")[2])
        status = json.loads(timed(settings.binary, "status", table, "--json").stdout)
        expect("the rows", status["rows"], workload.files * workload.rows_per_file)
        sizes[who] = f"{status['data_files']} files of {status['bytes'] / 1e6:.1f} MB"
        return run

    # delta-rs compacts with zstd unless told otherwise, and is quicker with our codec.
    peers = ["delta-rs", "delta-rs SNAPPY"]
    results = in_turns(
        {who: partial(turn, who) for who in [OURS, *peers]}, settings.runs
    )
    print("  " + "; ".join(f"{who}: {size}" for who, size in sizes.items()))
    speed = min(results[peer].seconds for peer in peers) / results[OURS].seconds
    return verdict(
        speed >= settings.goal, f"{speed:.2f}x delta-rs", f"{settings.goal}x"
    )


TRIPS = Workload(".csv", 200, 10_000, trips)

BENCHMARKS = {
    "optimize-trips": partial(optimize, TRIPS, ""),
    "optimize-orders": partial(optimize, Workload(".csv", 200, 5000, orders), ""),
    "optimize-tiny": partial(optimize, Workload(".csv", 3000, 20, trips), ""),
    "optimize-zorder": partial(optimize, TRIPS, "pickup_lon,pickup_lat"),
}

if __name__ == "__main__":
    location, columns, codec = sys.argv[1:]
    start = time.perf_counter()
    optimizer = DeltaTable(location).optimize
    properties = WriterProperties(compression="SNAPPY") if codec else None
    if columns:
        optimizer.z_order(
            columns.split(","), target_size=ZORDER_SIZE, writer_properties=properties
        )
    else:
        optimizer.compact(target_size=128 << 20, writer_properties=properties)
    print(time.perf_counter() - start)
