"""The headline loads with `--encodings v2`."""

from bench_load import WORKLOADS
from loading import Load, benchmarks_of

BENCHMARKS = benchmarks_of(
    {
        f"{name}-v2": Load(workload, ("--encodings", "v2"), files=name)
        for name, workload in WORKLOADS.items()
    }
)
