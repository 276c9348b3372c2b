"""A table as pandas stores it in HDF5, from which DeepLabCut trains.

pandas' own reader runs any code that is pickled in a file, so we read its two layouts with h5py.
"""

import io
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from landfit.formats.codecs.deeplabcut.frame import DataFrame
from landfit.formats.common import hdf5
from landfit.formats.common.text import fault

_KEY = "df_with_missing"


class _PlainData(pickle.Unpickler):
    """Loads lists, tuples and text, and nothing that names code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError


def read(path: Path) -> DataFrame:
    with hdf5.opened(path) as file:
        groups = [each for each in file.values() if each is not None and "pandas_type" in each.attrs]
        if not groups:
            raise fault(path, None, "this is an HDF5 file that holds no DeepLabCut table")
        group = file.get(_KEY, groups[0])
        try:
            index, blocks = _table_layout(group["table"]) if "table" in group else _fixed_layout(group)
        except (pickle.UnpicklingError, EOFError, MemoryError):
            raise fault(path, None, "its headings are not plain text; save it as CSV") from None
        if any(block.dtype.kind not in "fiu" for _, block in blocks):
            raise fault(path, None, "it holds pickled objects, which are not safe to read; save it as CSV")
        columns = [tuple(map(str, column)) for names, _ in blocks for column in names]
        values = np.hstack([block for _, block in blocks]).astype(np.float64, copy=False)
    if values.shape != (len(index), len(columns)) or {len(each) for each in columns} not in ({3}, {4}):
        raise fault(path, None, "its columns do not each have a scorer, a bodypart and a coordinate")
    return DataFrame(columns, index, values)


def render(table: DataFrame) -> bytes:
    """In pandas' fixed layout, with one block of values."""
    import h5py

    with h5py.File(stream := io.BytesIO(), "w") as file:
        group = file.create_group(_KEY)
        _describe(group, pandas_type="frame", pandas_version="0.15.2", encoding="UTF-8", ndim=2, nblocks=1)
        for axis in ("axis0", "block0_items"):
            _write_levels(group, axis, table.columns, table.levels)
        if len((cells := table.index_cells())[0]) > 1:
            _write_levels(group, "axis1", cells, [""] * len(cells[0]))
        else:
            _describe(group, axis1_variety="regular")
            _write_labels(group, "axis1", list(map(int, table.labels)) if table.by_frame else table.labels)
        _describe(group.create_dataset("block0_values", data=table.values), transposed=1)
    return stream.getvalue()


def _table_layout(table: Any) -> tuple[list[str], list[tuple[Any, Any]]]:
    """The index, and each block's columns and values."""
    rows = table[:]
    blocks = [
        (_PlainData(io.BytesIO(table.attrs[f"{name}_kind"]), encoding="utf-8").load(), rows[name])
        for name in rows.dtype.names
        if name != "index"
    ]
    return _texts(rows["index"]), blocks


def _fixed_layout(group: Any) -> tuple[list[str], list[tuple[Any, Any]]]:
    def axis(name: str) -> list[tuple[str, ...]]:
        if name in group:
            return [(label,) for label in _texts(group[name][:])]
        levels = [
            np.array(_texts(group[f"{name}_level{at}"][:]), object)[group[f"{name}_label{at}"][:]]
            for at in range(int(group.attrs[f"{name}_nlevels"]))
        ]
        return list(zip(*levels, strict=True))

    count = int(group.attrs["nblocks"])
    blocks = [(axis(f"block{at}_items"), group[f"block{at}_values"][:]) for at in range(count)]
    return list(map("/".join, axis("axis1"))), blocks


def _texts(labels: Any) -> list[str]:
    if labels.dtype.kind not in "Siu":
        raise pickle.UnpicklingError
    return [each.decode() if isinstance(each, bytes) else str(each) for each in labels.tolist()]


def _write_levels(group: Any, axis: str, rows: Sequence[Sequence[str]], names: Sequence[str]) -> None:
    _describe(group, **{f"{axis}_variety": "multi"}, **{f"{axis}_nlevels": len(names)})
    for at, (name, cells) in enumerate(zip(names, zip(*rows, strict=True), strict=True)):
        labels, codes = np.unique(cells, return_inverse=True)
        _write_labels(group, f"{axis}_level{at}", labels.tolist(), name)
        group[f"{axis}_label{at}"] = codes


def _write_labels(group: Any, key: str, labels: Sequence[str] | Sequence[int], name: str = "") -> None:
    array = np.array([each.encode() if isinstance(each, str) else each for each in labels])
    kind = "string" if array.dtype.kind == "S" else "integer"
    _describe(group.create_dataset(key, data=array), kind=kind, **({"name": name} if name else {}))


def _describe(node: Any, **attributes: str | int) -> None:
    """PyTables takes an attribute for text only if it is UTF-8 of a fixed length."""
    import h5py

    for key, value in attributes.items():
        node.attrs.create(
            key, value, dtype=h5py.string_dtype(length=len(value)) if isinstance(value, str) else None
        )
