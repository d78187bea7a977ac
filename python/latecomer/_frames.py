"""The core's tables as DataFrames."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from latecomer._core import Columns

_MEASURES = ("_pct", "_ms", "_s", "_mean", "_rate", "_share", "_usd", "_low", "_high", "throughput")


def to_frame(columns: Columns, *, counts_as_integers: bool = True) -> pd.DataFrame:
    """Make a DataFrame. Columns of counts become integers, unless a cell is undefined."""
    import numpy as np
    import pandas as pd

    data: dict[str, object] = {}
    for name, cells in columns.items():
        if isinstance(cells, list):
            data[name] = cells
            continue
        values = np.frombuffer(cells, dtype=np.float64)
        is_count = counts_as_integers and not name.endswith(_MEASURES) and "." not in name
        is_whole = is_count and bool(np.all((np.abs(values) <= 2**53) & (values == np.floor(values))))
        data[name] = values.astype(np.int64) if is_whole else values
    return pd.DataFrame(data)
