"""20,000 commits under one watch: memory, descriptors, commit time and data files stay flat."""

import json
import statistics

import pyarrow.compute as pc
from deltalake import DeltaTable
from following import feeding
from measure import Settings, expect, timed, verdict

COMMITS, STRETCHES, ROWS = 20_000, 10, 10


def soak(settings: Settings) -> bool:
    zone, table = settings.scratch / "zone", settings.scratch / "table"
    zone.mkdir()
    length, stretches = COMMITS // STRETCHES, []
    # Files leave the zone, as they must for a watch that runs for years.
    with feeding(settings.binary, zone, table, "--delete-source") as feed:
        for first in range(0, COMMITS, length):
            seconds, memory, descriptors = [], [], []
            for number in range(first, first + length):
                rows = (f"{number * ROWS + i},drop {number}\n" for i in range(ROWS))
                seconds.append(
                    feed.commit(f"{number}.csv", "id,note\n" + "".join(rows))
                )
                if number % 20 == 0:
                    memory.append(feed.resident_mb())
                    descriptors.append(feed.descriptors())
            status = json.loads(
                timed(settings.binary, "status", table, "--json").stdout
            )
            ms, mb = statistics.median(seconds), statistics.median(memory)
            fds = statistics.median(descriptors)
            stretches.append((ms, mb, fds, status["data_files"]))
            print(
                f"  to {first + length:6}: {ms * 1000:5.2f} ms a commit"
                f" (99%: {statistics.quantiles(seconds, n=100)[-1] * 1000:5.1f}),"
                f" {mb:4.0f} MB, {fds:2.0f} descriptors, {status['data_files']:3} data files",
                flush=True,
            )
    ids = DeltaTable(table).to_pyarrow_table(columns=["id"], engine="datafusion")["id"]
    expect("the number of rows", len(ids), COMMITS * ROWS)
    expect("the number of ids", pc.count_distinct(ids).as_py(), COMMITS * ROWS)
    timed(settings.binary, "verify", zone, table)
    # The first stretch includes warming up.
    early, late = stretches[1], stretches[-1]
    names = "commit time", "memory", "descriptors"
    met = [
        verdict(now <= 1.5 * then, f"{name} {now / then:.2f}x", "at most 1.5x")
        for name, then, now in zip(names, early, late, strict=False)
    ]
    most = max(stretch[3] for stretch in stretches)
    return verdict(most < 100, f"at most {most} data files", "under 100") and all(met)


BENCHMARKS = {"soak": soak}
