"""Parquet files, a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from textnb.content.files import Source, library_errors, too_large
from textnb.core import limits
from textnb.errors import import_extra
from textnb.sources.streams import NumberedRow, Span
from textnb.sources.tabular.readers.records import cell_of

_RUN = 500


@dataclass(frozen=True)
class Parquet:
    """A Grid."""

    source: Source

    def names(self) -> tuple[str, ...]:
        with self._open() as file:
            return tuple(map(str.strip, file.schema_arrow.names))

    def records(self, span: Span) -> Iterator[NumberedRow]:
        number = 0
        with self._open() as file, self._open(_texts(file)) as folded:
            for group in range(file.num_row_groups):
                batches = file.iter_batches(self._rows_at_once(folded, group), [group], use_threads=False)
                for batch in self._within_limit(batches):
                    for row in zip(*map(_values, batch.columns), strict=True):
                        number += 1
                        yield number, [cell if type(cell) is str else cell_of(cell) for cell in row]

    def _within_limit(self, batches: Iterator[Any]) -> Iterator[Any]:
        """The batches of a run of rows are held back until it is known not to be too large."""
        run, rows, size = [], 0, 0
        for batch in batches:
            run.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
            if size > limits.UNPACKED_SIZE:
                raise too_large(self.source.name, limits.UNPACKED_SIZE, f"a run of {rows} rows")
            if rows >= _RUN:
                yield from run
                run, rows, size = [], 0, 0
        yield from run

    def _rows_at_once(self, folded: Any, group: int) -> int:
        """Few if the rows may be large: a text is stored once, however many cells hold it."""
        stated = folded.metadata.row_group(group)
        size = 0
        for index in range(stated.num_columns):
            chunk, column = stated.column(index), folded.schema.column(index)
            each = max(column.length, 8)
            if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
                first = folded.iter_batches(1, [group], [column.path], use_threads=False)
                each += max(
                    (_longest(array) for batch in islice(first, 1) for array in batch.columns), default=0
                )
            size += chunk.total_uncompressed_size + chunk.num_values * each
        row = size // max(stated.num_rows, 1) + 1
        if stated.num_rows and row > limits.UNPACKED_SIZE:
            raise too_large(self.source.name, limits.UNPACKED_SIZE, "a row")
        return int(min(max(limits.DOCUMENT_SIZE // row, 1), _RUN))

    def spans(self) -> list[Span]:
        return [Span()]

    @contextmanager
    def _open(self, folded: list[str] | None = None) -> Iterator[Any]:
        """The columns that are `folded` come as a dictionary of their texts, and a number for each cell."""
        parquet = import_extra("pyarrow.parquet", "parquet", f"{self.source.name}: reading a Parquet file")
        with library_errors(self.source, "a Parquet file"), self.source.open() as stream:
            yield parquet.ParquetFile(stream, pre_buffer=False, read_dictionary=folded)


def _values(array: Any) -> list[Any]:
    """Python has no value for some times, such as those with nanoseconds. They come as text."""
    with suppress(ValueError, OverflowError, KeyError):
        return [*array.to_pylist()]
    if hasattr(array, "values"):
        return [_values(item.values) if item.is_valid else None for item in array]
    if names := [array.type.field(n).name for n in range(array.type.num_fields)]:
        return [
            dict(zip(names, row, strict=True)) for row in zip(*map(_values, array.flatten()), strict=True)
        ]
    return [*array.cast("string").to_pylist()]


def _texts(file: Any) -> list[str]:
    columns = map(file.schema.column, range(len(file.schema)))
    return [column.path for column in columns if column.physical_type == "BYTE_ARRAY"]


def _longest(array: Any) -> int:
    """The bytes of the longest text in the dictionaries of an array, which may be of lists or records."""
    if hasattr(array, "dictionary"):
        compute = import_extra("pyarrow.compute", "parquet", "Reading a Parquet file")
        return compute.max(compute.binary_length(array.dictionary)).as_py() or 0
    if hasattr(array, "values"):
        return _longest(array.values)
    return max(map(_longest, array.flatten()), default=0) if array.type.num_fields else 0
