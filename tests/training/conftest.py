import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ray_summ.storage import Location
from ray_summ.training.shards import ShardManifest


@pytest.fixture
def write_shards(tmp_path):
    def write(examples, schema, rows_each=5):
        names = []
        for start in range(0, len(examples), rows_each):
            names.append(f"shard-{start}.parquet")
            pq.write_table(pa.Table.from_pylist(examples[start : start + rows_each], schema), tmp_path / names[-1])
        ShardManifest(names, len(examples), {}, {}).write(Location.of(tmp_path))
        return Location.of(tmp_path)

    return write
