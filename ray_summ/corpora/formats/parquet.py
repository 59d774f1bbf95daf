"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow.parquet as pq

from ray_summ.corpora.files import DataFile, naming_failures
from ray_summ.corpora.table import Table, Wanted


@contextmanager
def open_parquet(file: DataFile, wanted: Wanted) -> Iterator[Table]:
    with naming_failures(file), file.location.open_reading() as stream:
        # Read through a buffer, or a file with one huge row group is held in memory whole.
        parquet = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        names = parquet.schema_arrow.names
        batches = parquet.iter_batches(batch_size=64, columns=list(filter(wanted, names)), use_threads=False)
        yield Table((row for batch in batches for row in batch.to_pylist()), names)
