"""What a Ray Data task does in `prepare`."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ray_summ.errors import RowError
from ray_summ.models.examples import Example, ExampleMaker
from ray_summ.records import Record
from ray_summ.stages.spool import Unit, read_unit
from ray_summ.storage import Location
from ray_summ.text.documents import make_document
from ray_summ.text.words import has_words


def example_or_reason(maker: ExampleMaker, record: Record) -> Example | str:
    try:
        document = make_document(record)
        if not (record.references and has_words(record.references[0])):
            return "no_reference"
        return maker(document, record.references[0], record.query)
    except RowError as error:
        return error.reason


def write_shard(maker: ExampleMaker, spool: Location, folder: Location, row: dict[str, int]) -> dict[str, Any]:
    unit = Unit(**row)
    outcomes = [example_or_reason(maker, record) for record in read_unit(spool, unit)]
    examples = [outcome for outcome in outcomes if not isinstance(outcome, str)]
    name = f"shard-{unit.start:012d}.parquet"
    if examples:
        buffer = pa.BufferOutputStream()
        pq.write_table(pa.Table.from_pylist(examples, schema=maker.schema), buffer, compression="zstd")
        (folder / name).write_bytes(buffer.getvalue().to_pybytes())
    flags = {field.name: sum(e[field.name] for e in examples) for field in maker.schema if field.type == pa.bool_()}
    return {"name": name, "rows": len(examples), "dropped": [o for o in outcomes if isinstance(o, str)], **flags}
