"""Writes the Parquet files that the tests read. Needs pandas, pyarrow and polars."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
TABLE = {
    "a": [1.5, None, -3.0, 4.25, 5.0],
    "town": ["Ely", "Ayr", None, "Ely", "Ely"],
    "n": [2, 4, 6, None, 2],
    "flag": [True, False, True, True, False],
    "y": [10, 20, 30, 40, 50],
}
TYPES = {
    "u32": pa.array([4_000_000_000, 1], pa.uint32()),
    "u64": pa.array([2**63 + 1, 1], pa.uint64()),
    "i8": pa.array([-5, 1], pa.int8()),
    "f16": pa.array([0.5, 1], pa.float32()).cast(pa.float16()),
    "f32": pa.array([0.25, 1], pa.float32()),
    "money": pa.array([Decimal("-12.34"), 1], pa.decimal128(20, 2)),
    "spelled": ["2.5", " 1"],
    "day": [date(2020, 1, 2)] * 2,
    "list": [[1], [2, 3]],
    "y": [0.0, float("inf")],
}

pd.DataFrame(TABLE, index=[7, 3, 9, 1, 0]).to_parquet(HERE / "pandas.parquet")
pl.DataFrame(TABLE).write_parquet(HERE / "polars.parquet")
bare = {"store_schema": False, "write_statistics": False}
pq.write_table(pa.table(TABLE), HERE / "groups.parquet", 2, compression="gzip", **bare)
pq.write_table(pa.table(TYPES), HERE / "types.parquet", **bare)

weeks = pd.period_range("2020", periods=3, freq="W")
indexed = pd.DataFrame({"user": [7, 3, 7], "item_id": [5.0, 9, 9], "week": weeks, "y": [1, 2, 4]})
indexed.set_index("user").to_parquet(HERE / "indexed.parquet")

row = np.arange(140_000)
long = {
    "a": pa.array(row, mask=row % 50_000 == 3),
    "half": np.where(row < 135_000, "first", "second"),
    "b": -row,
    "w": row,
    "y": 2 * row,
}
deltas = dict.fromkeys("abwy", "DELTA_BINARY_PACKED")
packed = {"compression": "zstd", "use_dictionary": ["half"], "column_encoding": deltas}
pq.write_table(pa.table(long), HERE / "long.parquet", 133_000, **packed, **bare)
