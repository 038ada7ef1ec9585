"""Parquet files, a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from textnb import limits
from textnb.errors import import_extra
from textnb.sources.files import Source, library_errors, too_large
from textnb.sources.streams import NumberedRow, Span
from textnb.sources.tabular.jsonrows import cell_text

_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Parquet:
    """A Grid."""

    source: Source

    def names(self) -> tuple[str, ...]:
        with self._open() as file:
            return tuple(file.schema_arrow.names)

    def records(self, span: Span) -> Iterator[NumberedRow]:
        number = 0
        with self._open() as file:
            for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                if batch.nbytes > limits.UNPACKED_SIZE:
                    raise too_large(self.source.name, limits.UNPACKED_SIZE, f"a run of {len(batch)} rows")
                for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield number, [cell if type(cell) is str else cell_text(cell) for cell in row]

    def spans(self) -> list[Span]:
        return [Span()]

    @contextmanager
    def _open(self) -> Iterator[Any]:
        parquet = import_extra("pyarrow.parquet", "parquet", f"{self.source.name}: reading a Parquet file")
        with library_errors(self.source, "a Parquet file"), self.source.open() as stream:
            yield parquet.ParquetFile(stream, pre_buffer=False)
