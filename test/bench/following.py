"""Feeds a running watch one file a commit, and hears from its log how long each took."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import expect


@dataclass(frozen=True)
class Feed:
    process: subprocess.Popen[str]
    zone: Path

    def commit(self, name: str, text: str) -> float:
        """Drops a file, and returns the seconds until it is committed."""
        staged = self.zone.with_name("staged")
        staged.write_text(text)
        start = time.perf_counter()
        staged.rename(self.zone / name)
        for line in self.process.stderr or []:
            event = json.loads(line)
            if event["msg"] == "committed" and event["files"]:
                return time.perf_counter() - start
            if event["level"] != "INFO" or "failed" in event.get("text", ""):
                sys.exit(f"watch says: {line}")
        sys.exit("watch has ended")

    def resident_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) / 1024

    def descriptors(self) -> int:
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))


@contextmanager
def feeding(binary: Path, zone: Path, table: Path, *options: str) -> Iterator[Feed]:
    command = [str(binary), "watch", str(zone), str(table), "--json", *options]
    with subprocess.Popen(
        [*command, "--commit-interval", "0s"], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Feed(process, zone)
        finally:
            process.terminate()
            process.communicate()
    expect("the exit status of watch", process.returncode, 0)
