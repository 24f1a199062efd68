"""Loads of other shapes than the headline ones. Each must reach three quarters of the goal."""

import json
import random
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from bench_load import WORKLOADS
from loading import Load, benchmarks_of
from peers import Job
from workloads import (
    Rng,
    Workload,
    events,
    money,
    orders,
    parquet_bytes,
    pick,
    trips,
    with_nulls,
    words,
)

DAY_FIRST = "%d/%m/%Y %H:%M:%S"
ARROW = ("arrow-delta",)
POLARS = ("polars-delta", "polars-parquet")


def sparse(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    def values(i: int) -> np.ndarray:
        return money(rng, rows, 50) if i % 2 else rng.integers(0, 10_000, rows)

    columns = {f"m{i}": with_nulls(rng, values(i), 0.9) for i in range(200)}
    return pl.DataFrame({"id": first + np.arange(rows), **columns})


def articles(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    sentences = words(rng, rows * 40, 12).reshape((rows, 40)).arr.join(",\n")
    return pl.DataFrame(
        {"id": first + np.arange(rows), "title": words(rng, rows, 5), "body": sentences}
    )


def nested(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    message = words(rng, rows, 3) + '\n\t"' + words(rng, rows, 2, "\\") + '" ✓'
    deep = pl.struct("url", "latency_ms")
    for level in range(6):
        deep = pl.struct((pl.col("event_id") % (level + 7)).alias("n"), inner=deep)
    frame = events(rng, rows, first).with_columns(message=message, context=deep)
    return frame.drop("url", "latency_ms")


def write_ragged(frame: pl.DataFrame) -> bytes:
    """Shuffles each object's keys, leaves a tenth out and escapes all that is not ASCII."""
    rng = random.Random(frame["event_id"][0])

    def ragged(record: dict[str, Any]) -> dict[str, Any]:
        return {
            key: ragged(value) if isinstance(value, dict) else value
            for key, value in rng.sample(list(record.items()), len(record))
            if rng.random() > 0.1
        }

    return "".join(json.dumps(ragged(row)) + "\n" for row in frame.to_dicts()).encode()


def write_pretty(frame: pl.DataFrame) -> bytes:
    return json.dumps(frame.to_dicts(), indent=2).encode()


def csv_bytes(frame: pl.DataFrame, encoding: str = "utf-8", **dialect: Any) -> bytes:
    text: str = frame.write_csv(**dialect)
    return text.encode(encoding)


def typed_trips(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    times = pl.col("pickup_at", "dropoff_at").str.to_datetime(time_zone="UTC")
    return trips(rng, rows, first).with_columns(times)


def stores(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    return trips(rng, rows, first).with_columns(store=rng.integers(0, 1000, rows))


def spoiled(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    """The first rows are sound, so that the peers can infer the types."""
    bad = pl.Series((rng.random(rows) < 0.01) & (np.arange(rows) > 5000))
    fare = pl.when(bad).then(pl.lit("unknown")).otherwise(pl.col("fare").cast(str))
    return trips(rng, rows, first).with_columns(fare=fare)


def late_text(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    frame = trips(rng, rows, first)
    zones = frame["zone_to"].cast(str).scatter(rows * 9 // 10, "airport")
    return frame.with_columns(zones)


def doubles(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    return pl.DataFrame(
        {f"x{i}": rng.normal(0, 10.0 ** (i - 3), rows) for i in range(10)}
    )


def embeddings(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    vectors = pl.Series(rng.normal(0, 0.1, (rows, 256))).arr.to_list()
    return pl.DataFrame({"id": first + np.arange(rows), "vector": vectors})


def json_cells(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    payload = pl.struct("kind", "url", "user", "tags").struct.json_encode()
    return events(rng, rows, first).select("event_id", "at", payload=payload)


def unspaced(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    """Twenty words of two Chinese characters in each row."""
    characters = np.random.default_rng(0).integers(0x4E00, 0x5800, (4000, 2))
    lexicon = pl.Series(["".join(map(chr, word)) for word in characters])
    picks = {str(i): lexicon.gather(rng.zipf(1.3, rows) % 4000) for i in range(20)}
    text = pl.DataFrame(picks).select(text=pl.concat_str(pl.all()))
    return text.with_columns(id=first + np.arange(rows))


def survey(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    def answers(i: int) -> np.ndarray | pl.Series:
        return (
            rng.integers(0, 100, rows) if i % 3 else pick(rng, rows, ["a", "bb", "ccc"])
        )

    return pl.DataFrame({f"q{i}": answers(i) for i in range(2000)})


def sensors(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    return pl.DataFrame(
        {f"sensor_{i}": np.round(rng.normal(20, 9, rows), 3) for i in range(200)}
    )


def narrow_trips(rng: Rng, rows: int, first: int) -> pl.DataFrame:
    return typed_trips(rng, rows, first).with_columns(
        pl.col("fare", "tip", "total").cast(pl.Decimal(12, 2)),
        pl.col("zone_from", "zone_to").cast(pl.Int16),
        pl.col("distance").cast(pl.Float32),
    )


def trips_csv(**dialect: Any) -> Workload:
    return Workload(".csv", 4, 500_000, trips, partial(csv_bytes, **dialect))


shape = partial(Load, goal=0.75)

SHAPES = {
    "sparse": shape(Workload(".csv", 4, 150_000, sparse)),
    "long-text": shape(Workload(".csv", 4, 20_000, articles)),
    "ragged-json": shape(Workload(".ndjson", 4, 125_000, nested, write_ragged)),
    "json-array": shape(Workload(".json", 1, 1_000_000, events), unable=ARROW),
    "one-gzip": shape(Workload(".csv.gz", 1, 2_000_000, trips)),
    "decimal-comma": shape(
        trips_csv(separator=";", decimal_comma=True),
        job=Job(separator=";", decimal_comma=True),
    ),
    "partitions": shape(
        Workload(".csv", 4, 500_000, stores),
        ("--partition-by", "store"),
        Job(partition_by="store"),
    ),
    "few-partitions": shape(
        WORKLOADS["orders"],
        ("--partition-by", "country"),
        Job(partition_by="country"),
        files="orders",
    ),
    "parquet": shape(Workload(".parquet", 8, 500_000, typed_trips)),
    "one-parquet": shape(Workload(".parquet", 1, 2_000_000, orders)),
    "zstd-parquet": shape(
        Workload(
            ".parquet",
            8,
            500_000,
            typed_trips,
            partial(parquet_bytes, compression="zstd"),
        )
    ),
    "nested-parquet": shape(Workload(".parquet", 8, 250_000, events)),
    "decimal-parquet": shape(Workload(".parquet", 8, 500_000, narrow_trips)),
    "tiny-parquet": shape(Workload(".parquet", 2_000, 200, orders)),
    "zstd-output": shape(
        WORKLOADS["trips"],
        ("--compression", "zstd"),
        Job(compression="zstd"),
        files="trips",
    ),
    # Polars loads a null for each bad value, where the others leave the row out.
    "bad-rows": shape(
        Workload(".csv", 4, 500_000, spoiled),
        ("--schema", "fare DOUBLE", "--on-error", "skip-row"),
        Job(bad_rows=True),
        unable=ARROW,
    ),
    "all-quoted": shape(trips_csv(quote_style="always")),
    "crlf": shape(trips_csv(line_terminator="\r\n")),
    "utf-16": shape(
        Workload(".csv", 4, 250_000, orders, partial(csv_bytes, encoding="utf-16")),
        job=Job(encoding="utf-16"),
        unable=POLARS,
    ),
    "day-first": shape(
        Workload(
            ".csv",
            4,
            500_000,
            typed_trips,
            partial(csv_bytes, datetime_format=DAY_FIRST),
        ),
        job=Job(timestamp_format=DAY_FIRST),
    ),
    "pretty-json": shape(
        Workload(".json", 4, 125_000, events, write_pretty), unable=ARROW
    ),
    "late-text": shape(
        Workload(".csv", 1, 2_000_000, late_text), job=Job(scan_all=True), unable=ARROW
    ),
    "tiny-json": shape(Workload(".ndjson", 10_000, 10, events)),
    "zstd-input": shape(Workload(".csv.zst", 8, 250_000, trips), unable=ARROW),
    "doubles": shape(Workload(".csv", 8, 250_000, doubles)),
    "embeddings": shape(Workload(".ndjson", 4, 16_000, embeddings)),
    "json-cells": shape(Workload(".csv", 4, 250_000, json_cells)),
    "unspaced": shape(Workload(".csv", 8, 300_000, unspaced)),
    "very-wide": shape(Workload(".csv", 4, 8_000, survey)),
    "wide-drops": shape(Workload(".csv", 2_000, 20, sensors)),
}

BENCHMARKS = benchmarks_of(SHAPES)
