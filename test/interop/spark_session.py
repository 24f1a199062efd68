"""Starts a local Spark with Delta, tuned for many tiny jobs on a small machine."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

ROOT = Path(__file__).resolve().parents[2]
POM = Path(__file__).with_name("pom.xml")

SETTINGS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.session.timeZone": "UTC",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "1500m",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.databricks.delta.retentionDurationCheck.enabled": "false",
    # With a few rows a job, planning and compiling cost more than they save.
    "spark.default.parallelism": "1",
    "spark.sql.shuffle.partitions": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.ui.explainMode": "simple",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


def delta_jars() -> Path:
    """Returns the folder of Delta's jars, which Maven fetches once for each pom.xml."""
    digest = hashlib.sha256(POM.read_bytes()).hexdigest()[:12]
    jars = ROOT / ".cache" / f"delta-jars-{digest}"
    if not jars.exists():
        jars.parent.mkdir(exist_ok=True)
        # The rename keeps an interrupted download from passing for a whole one.
        with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
            fetched = Path(scratch) / "jars"
            maven = ["mvn", "--batch-mode", "--quiet", "--file", str(POM)]
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime"]
            subprocess.run([*maven, *goal, f"-DoutputDirectory={fetched}"], check=True)
            if not jars.exists():
                fetched.rename(jars)
    return jars


def start(scratch: Path) -> SparkSession:
    """Starts Spark on loopback, with all of its own files under scratch."""
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    java_options = [
        "-XX:TieredStopAtLevel=1",
        "-XX:ReservedCodeCacheSize=256m",
        "-XX:+UseSerialGC",
        "-Xms512m",
        "-Duser.timezone=UTC",
        f"-Dderby.system.home={scratch}",
    ]
    settings = SETTINGS | {
        # These jars follow Spark's own, so Spark keeps its version of any that both have.
        "spark.jars": ",".join(str(jar) for jar in sorted(delta_jars().glob("*.jar"))),
        "spark.driver.extraJavaOptions": " ".join(java_options),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.local.dir": str(scratch / "local"),
    }
    builder = SparkSession.builder.master("local[2]").appName("deltaload-interop")
    return builder.config(map=dict(settings)).getOrCreate()


def forget_tables(spark: SparkSession) -> None:
    """Makes Spark read each log afresh, rather than go on from a cached snapshot."""
    delta_log(spark).clearCache()


def checkpoint(spark: SparkSession, table: Path) -> None:
    """Has Spark write a checkpoint, and so clean up the expired log entries."""
    log = delta_log(spark).forTable(spark._jsparkSession, str(table))
    log.checkpoint()


def delta_log(spark: Any) -> Any:
    return spark._jvm.org.apache.spark.sql.delta.DeltaLog
