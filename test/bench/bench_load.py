"""The six headline loads, with default settings."""

from loading import Load, benchmarks_of
from workloads import Workload, events, orders, trips

WORKLOADS = {
    "trips": Workload(".csv", 8, 500_000, trips),
    "orders": Workload(".csv", 8, 400_000, orders),
    "events": Workload(".ndjson", 8, 250_000, events),
    "one-file": Workload(".csv", 1, 3_200_000, orders),
    "gzip": Workload(".csv.gz", 8, 250_000, trips),
    "drops": Workload(".csv", 5_000, 100, orders),
}

BENCHMARKS = benchmarks_of({name: Load(each) for name, each in WORKLOADS.items()})
