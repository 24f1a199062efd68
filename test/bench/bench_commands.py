"""Times each command on a small and a large table. These have no peer, and so no goal."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bench_load import WORKLOADS
from measure import Run, Settings, in_turns, timed
from workloads import Workload, generate

KEY = ("--key", "order_id")
RESTORE = ("restore", "TABLE", "--version", "0")
AGAIN = ("copy", "ZONE", "TABLE", "--force")
BY_COUNTRY = ("copy", "ZONE", "NEW", "--partition-by", "country")

Command = Sequence[str]

# The last command of each list is timed. The table has a commit for each eighth of the files.
STEPS: dict[str, list[Command]] = {
    "copy, rerun": [("copy", "ZONE", "TABLE")],
    "status": [("status", "TABLE")],
    "files": [("files", "TABLE")],
    "history": [("history", "TABLE")],
    "show": [("show", "TABLE")],
    "show all, JSON": [("show", "TABLE", "--limit", "0", "--json")],
    "verify": [("verify", "ZONE", "TABLE")],
    "verify --deep": [("verify", "ZONE", "TABLE", "--deep")],
    "restore": [RESTORE],
    "replay": [RESTORE, ("replay", "ZONE", "TABLE")],
    "unload a file": [("unload", "TABLE", "--include", "part-00000.csv")],
    "overwrite": [(*AGAIN, "--mode", "overwrite")],
    "partitions": [
        BY_COUNTRY,
        (*BY_COUNTRY, "--force", "--mode", "replace-partitions"),
    ],
    "merge all": [(*AGAIN, "--mode", "merge", *KEY)],
    "scd2, new": [
        ("copy", "ZONE", "NEW", "--mode", "scd2", *KEY, "--sequence-by", "order_date")
    ],
    "optimize": [("optimize", "TABLE")],
    "zorder": [("optimize", "TABLE", "--zorder", "amount,quantity")],
    "vacuum": [
        RESTORE,
        ("vacuum", "TABLE", "--retain", "0s", "--allow-short-retention"),
    ],
}


def commands(workload: Workload, settings: Settings) -> bool:
    places = {
        word: settings.scratch / word.lower() for word in ["ZONE", "TABLE", "NEW"]
    }
    loaded = settings.scratch / "loaded"
    generate(workload, places["ZONE"], settings.seed)
    source_column = ("--source-column", "file")
    eighths = ("--commit-files", max(workload.files // 8, 1))
    timed(settings.binary, "copy", places["ZONE"], loaded, *source_column, *eighths)

    def perform(steps: list[Command]) -> Run:
        for table in places["TABLE"], places["NEW"]:
            shutil.rmtree(table, ignore_errors=True)
        shutil.copytree(loaded, places["TABLE"])
        for step in steps:
            words = [places.get(word, word) for word in step]
            run = timed(
                "sh", "-c", 'exec "$@" >/dev/null', "-", settings.binary, *words
            )
        return run

    in_turns({name: partial(perform, s) for name, s in STEPS.items()}, settings.runs)
    return True


BENCHMARKS = {
    "commands-small": partial(commands, replace(WORKLOADS["orders"], rows_per_file=10)),
    "commands-large": partial(commands, WORKLOADS["orders"]),
}
