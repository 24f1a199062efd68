"""Spark creates a table with a feature, deltaload appends and checkpoints, and Spark goes on."""

from dataclasses import dataclass, field

import pytest
import spark_session
from pyspark.sql import functions as F

CHECKPOINT = 5


@dataclass
class Feature:
    # names must be in the protocol, unless it is of the older kind that lists none.
    names: str
    properties: dict = field(default_factory=dict)
    columns: str = "id BIGINT, note STRING"
    layout: str = ""
    # history is what Spark does after its first insert.
    history: tuple = ()
    # dropped holds the further columns of the dropped files.
    dropped: dict = field(default_factory=dict)


def unused(*names):
    return Feature(" ".join(names), {f"feature.{name}": "supported" for name in names})


DELETE = "DELETE FROM {} WHERE id = -1"
FEATURES = {
    "appendOnly": Feature("appendOnly", {"appendOnly": "true"}),
    "changeDataFeed": Feature("changeDataFeed", {"enableChangeDataFeed": "true"}),
    "invariants": Feature("invariants", columns="id BIGINT NOT NULL, note STRING"),
    "columnMapping-name": Feature(
        "columnMapping",
        {"columnMapping.mode": "name"},
        columns="id BIGINT, note STRING, old STRING",
        layout="PARTITIONED BY (note)",
        history=("ALTER TABLE {} RENAME COLUMN old TO `new name`",),
        dropped={"new name": "x", "added": "y"},
    ),
    "columnMapping-id": Feature(
        "columnMapping", {"columnMapping.mode": "id"}, dropped={"added": "y"}
    ),
    "deletionVectors": Feature(
        "deletionVectors", {"enableDeletionVectors": "true"}, history=(DELETE,)
    ),
    "rowTracking": Feature("rowTracking domainMetadata", {"enableRowTracking": "true"}),
    "clustering": Feature("clustering domainMetadata", layout="CLUSTER BY (note)"),
    "v2Checkpoint": Feature("v2Checkpoint", {"checkpointPolicy": "v2"}),
    "inCommitTimestamp": Feature(
        "inCommitTimestamp", {"enableInCommitTimestamps": "true"}
    ),
    "timestampNtz": Feature(
        "timestampNtz",
        columns="id BIGINT, note STRING, wall TIMESTAMP_NTZ",
        dropped={"wall": "2026-01-05 07:00:00.000001"},
    ),
    "typeWidening": Feature(
        "typeWidening",
        {"enableTypeWidening": "true"},
        columns="id INT, note STRING",
        history=("ALTER TABLE {} ALTER COLUMN id TYPE BIGINT",),
    ),
    "statsAsStruct": Feature(
        "",
        {
            "checkpoint.writeStatsAsJson": "false",
            "checkpoint.writeStatsAsStruct": "true",
        },
        layout="PARTITIONED BY (note)",
    ),
    "without-duties": unused("vacuumProtocolCheck", "checkpointProtection"),
    "listed-but-unused": unused(
        "checkConstraints",
        "generatedColumns",
        "identityColumns",
        "allowColumnDefaults",
        "variantType",
    ),
    "databricks-defaults": Feature(
        "deletionVectors columnMapping rowTracking clustering v2Checkpoint inCommitTimestamp",
        {
            "enableDeletionVectors": "true",
            "columnMapping.mode": "name",
            "enableRowTracking": "true",
            "checkpointPolicy": "v2",
            "enableInCommitTimestamps": "true",
        },
        layout="CLUSTER BY (id)",
        history=(DELETE,),
    ),
}


def create(spark, landing, feature):
    properties = feature.properties | {"checkpointInterval": CHECKPOINT}
    listed = ", ".join(
        f"'delta.{key}' = '{value}'" for key, value in properties.items()
    )
    spark.sql(
        f"CREATE TABLE {landing.sql_name} ({feature.columns}) USING delta "
        f"{feature.layout} TBLPROPERTIES ({listed})"
    )
    (protocol,) = landing.actions(0, "protocol")
    if "writerFeatures" in protocol:
        assert set(feature.names.split()) <= set(protocol["writerFeatures"])


def insert(spark, landing, first, end):
    rows = f"SELECT CAST(id AS INT), 'theirs' FROM range({first}, {end}, 1, 1)"
    spark.sql(f"INSERT INTO {landing.sql_name} (id, note) {rows}")


@pytest.mark.parametrize("name", FEATURES)
def test_feature(landing, spark, name):
    feature = FEATURES[name]
    create(spark, landing, feature)
    insert(spark, landing, -3, 0)
    for statement in feature.history:
        spark.sql(statement.format(landing.sql_name))
    theirs = [-3, -2] if DELETE in feature.history else [-3, -2, -1]

    while landing.version() < CHECKPOINT:
        landing.drop(f"{landing.version()}.csv", **feature.dropped)
        assert landing.copy("--new-columns", "add")["files_loaded"] == 1
    if name == "changeDataFeed":
        changes = spark.sql(
            f"FROM table_changes_by_path('{landing.table}', 2) SELECT id, _change_type"
        )
        assert sorted(map(tuple, changes.collect())) == [
            (id, "insert") for id in landing.ids_of()
        ]
    landing.keep_only_checkpoint()
    spark_session.forget_tables(spark)

    insert(spark, landing, -5, -3)
    texts = ["note", *feature.dropped]
    tracked = "rowTracking" in feature.names
    # The filter makes Spark consult the checkpoint's statistics.
    rows = (
        spark.read.format("delta")
        .load(str(landing.table))
        .where("id >= -5")
        .select(
            F.col("_metadata.row_id" if tracked else "id"),
            F.col("id"),
            *(F.col(column).cast("string") for column in texts),
        )
        .collect()
    )
    expected = [
        (id, "theirs", *(None for _ in feature.dropped)) for id in [-5, -4, *theirs]
    ]
    expected += [
        (id, file, *feature.dropped.values())
        for file, ids in landing.dropped.items()
        for id in ids
    ]
    assert sorted(row[1:] for row in rows) == expected
    assert len({row[0] for row in rows} - {None}) == len(rows)

    assert [(row["id"], row["note"]) for row in landing.shown()] == [
        row[:2] for row in expected
    ]
    assert landing.copy()["files_skipped"] == len(landing.dropped)
    if "inCommitTimestamp" in feature.names:
        ours, next_ = (
            landing.actions(v, "commitInfo")[0] for v in (CHECKPOINT, CHECKPOINT + 1)
        )
        assert ours["inCommitTimestamp"] < next_["inCommitTimestamp"]
    if "clustering" in feature.names:
        assert (
            spark.sql(f"DESCRIBE DETAIL {landing.sql_name}").first().clusteringColumns
        )


def test_an_unsupported_feature_is_refused_by_name(landing, spark):
    create(
        spark, landing, Feature("icebergCompatV2", {"enableIcebergCompatV2": "true"})
    )
    landing.drop("a.csv")
    before = sorted(landing.table.rglob("*"))
    refused = landing.deltaload("copy", landing.zone, landing.table, status=1)
    assert "icebergCompatV2" in refused.stderr
    assert sorted(landing.table.rglob("*")) == before
