"""What a Ray Data task does in `prepare`."""

import pickle
from functools import lru_cache
from typing import Any

import pyarrow as pa

from ray_summ.errors import RowError
from ray_summ.models.examples import Example, ExampleMaker
from ray_summ.records import Record
from ray_summ.stages.spool import Unit, read_unit
from ray_summ.storage import Location, parquet_bytes, read_parquet
from ray_summ.text.documents import make_document
from ray_summ.text.words import has_words


def examples_or_reason(maker: ExampleMaker, record: Record) -> list[Example] | str:
    try:
        document = make_document(record)
        if not (record.references and has_words(record.references[0])):
            return "no_reference"
        return maker(document, record.references[0], record.query)
    except RowError as error:
        return error.reason
    except Exception as error:
        return RowError.internal(error).reason


# Each task would otherwise build a tokenizer of its own, whose cache of words is never freed.
_unpickled = lru_cache(maxsize=1)(pickle.loads)


def write_shard(pickled_maker: bytes, spool: Location, folder: Location, row: dict[str, int]) -> dict[str, Any]:
    maker, unit = _unpickled(pickled_maker), Unit(**row)
    outcomes = [examples_or_reason(maker, record) for record in read_unit(spool, unit)]
    examples = [example for outcome in outcomes if not isinstance(outcome, str) for example in outcome]
    name = f"shard-{unit.start:012d}.parquet"
    if examples:
        (folder / name).write_bytes(parquet_bytes(pa.Table.from_pylist(examples, schema=maker.schema)))
    flags = {field.name: sum(e[field.name] for e in examples) for field in maker.schema if field.type == pa.bool_()}
    return {
        "name": name,
        "read": len(unit),
        "rows": len(examples),
        "dropped": [o for o in outcomes if isinstance(o, str)],
        **flags,
    }


def count_shard_words(folder: Location, columns: tuple[str, ...], shard: pa.Table) -> pa.Table:
    table = read_parquet(folder / shard["item"][0].as_py(), list(columns))
    words = pa.chunked_array([chunk.flatten() for column in table.columns for chunk in column.chunks])
    return pa.Table.from_arrays(words.value_counts().flatten(), ["word", "count"])
