"""Edge values of every Delta type, as Python values and as the text of a drop."""

import base64
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import zip_longest
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Column:
    type: str
    values: list[Any]


def integers(kind: str, bits: int) -> Column:
    limit = 2 ** (bits - 1)
    return Column(kind, [-limit, limit - 1, 0, -1, limit - 2])


def decimals(precision: int, scale: int) -> Column:
    largest = "9" * precision
    digits = [largest, f"-{largest}", "0", "1", "-1", largest[1:] + "8"]
    return Column(
        f"DECIMAL({precision},{scale})", [Decimal(f"{d}E-{scale}") for d in digits]
    )


INSTANTS = [
    datetime(2024, 2, 29, 12, 0, 0, 999, UTC),
    datetime(2024, 2, 29, 23, 59, 59, 999_999, UTC),
    datetime(1969, 12, 31, 23, 59, 59, 999_001, UTC),
    datetime(1970, 1, 1, tzinfo=UTC),
    datetime(1, 1, 1, tzinfo=UTC),
    datetime(9999, 12, 31, 23, 59, 59, 999_999, UTC),
]
DAYS = [date(2024, 2, 29), date(1969, 12, 31), date(1582, 10, 10), date.min, date.max]
SPECIALS = [math.nan, math.inf, -math.inf, -0.0]
TEXTS = ["", 'a "b",\r\nc\\', "z" * 500, "é" * 31 + "😀😀", "\U0010ffff" * 70, "NULL"]

PRIMITIVES = {
    "i8": integers("TINYINT", 8),
    "i16": integers("SMALLINT", 16),
    "i32": integers("INT", 32),
    "i64": integers("BIGINT", 64),
    "f32": Column("FLOAT", [0.10000000149011612, 3.4028234663852886e38, *SPECIALS]),
    "f64": Column("DOUBLE", [0.1 + 0.2, 1.7976931348623157e308, 5e-324, *SPECIALS]),
    "d9": decimals(9, 2),
    "d18": decimals(18, 0),
    "d38": decimals(38, 10),
    "flag": Column("BOOLEAN", [True, False]),
    "text": Column("STRING", TEXTS),
    "bytes": Column("BINARY", [b"\x00\xff\xfe", b"", b"\xff" * 100]),
    "day": Column("DATE", DAYS),
    "at": Column("TIMESTAMP", INSTANTS),
    "wall": Column("TIMESTAMP_NTZ", [at.replace(tzinfo=None) for at in INSTANTS]),
}

NESTED = {
    "list": Column("ARRAY<BIGINT>", [[1, None, 3], [], [None]]),
    "grid": Column("ARRAY<ARRAY<STRING>>", [[["a"], [], None, [None, ""]], [[]], []]),
    "pairs": Column("MAP<STRING,INT>", [{"a": 1, "": None}, {}]),
    "record": Column(
        "STRUCT<n: INT, inner: STRUCT<at: TIMESTAMP, price: DECIMAL(9,2)>>",
        [
            {"n": 1, "inner": {"at": INSTANTS[0], "price": Decimal("-0.05")}},
            {"n": None, "inner": {"at": None, "price": None}},
            {"n": 3, "inner": None},
        ],
    ),
    "lines": Column(
        "ARRAY<STRUCT<sku: STRING, tags: MAP<STRING,ARRAY<DATE>>>>",
        [
            [{"sku": "a", "tags": {"x": DAYS[:2], "y": [], "z": None}}, None],
            [{"sku": None, "tags": None}, {"sku": "b", "tags": {}}],
        ],
    ),
}


def schema_of(columns: Mapping[str, Column]) -> str:
    return ", ".join(f"{name} {column.type}" for name, column in columns.items())


def rows_of(columns: Mapping[str, Column]) -> list[Row]:
    """Each value once, under an id, and a last row of nulls."""
    rows = zip_longest(*([*column.values, None] for column in columns.values()))
    return [
        {"id": id, **dict(zip(columns, row, strict=True))}
        for id, row in enumerate(rows)
    ]


def text_of(value: object) -> str:
    match value:
        case bytes():
            return base64.b64encode(value).decode()
        case date():
            return value.isoformat()
        case Decimal():
            return format(value, "f")
        case str():
            return value
    return json.dumps(value)


def as_json(rows: Iterable[Row]) -> str:
    return "".join(json.dumps(row, default=text_of) + "\n" for row in rows)


def as_csv(rows: list[Row]) -> str:
    def field(value: object) -> str:
        if isinstance(value, str | bytes):
            return '"' + text_of(value).replace('"', '""') + '"'
        return "" if value is None else text_of(value)

    lines = [rows[0], *(map(field, row.values()) for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)


def comparable(value: Any) -> Any:
    """Evens out the engines' Python types, and makes NaN and -0.0 equal only themselves."""
    match value:
        case dict():
            return {key: comparable(item) for key, item in value.items()}
        case list():
            return [comparable(item) for item in value]
        case float():
            return repr(value)
        case datetime():
            return value.replace(tzinfo=value.tzinfo or UTC)
    return value


def in_order(rows: Iterable[Row]) -> Any:
    return comparable(sorted(rows, key=lambda row: row["id"]))
