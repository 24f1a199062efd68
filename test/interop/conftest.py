"""Fixtures that the interop tests share: real Spark, and the deltaload binary."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
import spark_session
from pyspark.sql import SparkSession

pytest.register_assert_rewrite("landing")

from landing import Landing  # noqa: E402

# PySpark hands timestamps to Python in the process's zone.
os.environ["TZ"] = "UTC"
time.tzset()


@dataclass(frozen=True)
class Deltaload:
    """Runs the binary, and fails the test unless it exits with the given status."""

    binary: Path

    def __call__(
        self, *args: object, status: int = 0, env: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        command = [str(self.binary), *map(str, args)]
        done = subprocess.run(
            command,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | (env or {}),
            timeout=300,
            check=False,
        )
        assert done.returncode == status, (
            f"{command} exited with {done.returncode}, not {status}\n{done.stdout}{done.stderr}"
        )
        return done

    def json(
        self, *args: object, status: int = 0, env: dict[str, str] | None = None
    ) -> Any:
        """Adds --json to a command that prints one object, and returns that object."""
        return json.loads(self(*args, "--json", status=status, env=env).stdout)

    def json_lines(
        self, *args: object, status: int = 0, env: dict[str, str] | None = None
    ) -> list[Any]:
        """Adds --json to a command that prints JSON Lines, and returns the objects."""
        stdout = self(*args, "--json", status=status, env=env).stdout
        return [json.loads(line) for line in stdout.split("\n") if line]


@pytest.fixture(scope="session")
def deltaload() -> Deltaload:
    binary = Path(
        os.environ.get("DELTALOAD", spark_session.ROOT / "bin" / "deltaload")
    ).resolve()
    if not binary.is_file():
        pytest.fail(f"{binary} does not exist: run `make build`, or set DELTALOAD")
    return Deltaload(binary)


@pytest.fixture(scope="session")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    session = spark_session.start(tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.fixture
def landing(deltaload: Deltaload, tmp_path: Path) -> Landing:
    return Landing(deltaload, tmp_path)
