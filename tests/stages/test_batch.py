import csv
import json

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from ray_summ import Summarizer, UserError, batch, evaluate

pytestmark = pytest.mark.usefixtures("ray_cluster")


def write_rows(path, rows, tail=""):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows) + tail)
    return path


def test_every_row_gets_the_librarys_summary_or_an_error(tmp_path, tiny_bart, dialogues):
    rows = [{"id": 100 + n, "text": text, "budget": n % 7 or None} for n, text in enumerate(dialogues)]
    bad = [{"id": 1, "text": " "}, {"id": 1, "text": "東京で祭りが開かれた。"}, {"id": 2, "text": "Hi", "budget": 9999}]
    source = write_rows(tmp_path / "in.jsonl", rows + bad, tail='{"id": 3, "text": "cut sho\n')
    result = batch(source, tmp_path / "out", model=tiny_bart, words_column="budget", workers=2)

    table = ds.dataset(tmp_path / "out").to_table()
    assert table.column_names == ["id", "summary", "words", "finish_reason", "read_fraction", "error"]
    assert (table["id"].type, table["error"].type) == (pa.int64(), pa.string())
    summarizer = Summarizer.load(tiny_bart)
    expected = [summarizer.summarize(row["text"], words=row["budget"]).to_row(row["id"], False) for row in rows]
    assert table.to_pylist()[: len(rows)] == expected
    assert result.errors == {"empty": 1, "unknown_script": 1, "controls": 1, "malformed_row": 1}
    assert len(pd.read_parquet(tmp_path / "out")) == result.rows == len(rows) + 4
    bookkeeping = {path.name for path in (tmp_path / "out").iterdir() if not path.name.startswith("part-")}
    assert bookkeeping == {"_SUCCESS", "_manifest.json"}


@pytest.mark.parametrize("form", ["parquet", "jsonl", "csv"])
def test_each_format_keeps_ids_and_text_and_can_be_scored(tmp_path, form):
    texts = {"007": "=1+1 is two.", "-8": 'She said "ça va, oui".\nHe left.'}
    source = write_rows(tmp_path / "in.jsonl", [{"id": k, "text": v, "summary": v} for k, v in texts.items()])
    batch(source, tmp_path / "out", model="lead-3", format=form, evidence=True)
    scores = evaluate(tmp_path / "out", source)
    assert (scores.rouge1, scores.count, scores.missing) == (100, 2, 0)
    if form == "csv":
        with next((tmp_path / "out").glob("part-*")).open(encoding="utf-8-sig", newline="") as file:
            assert next(csv.DictReader(file))["summary"] == "'=1+1 is two."
    else:
        rows = ds.dataset(tmp_path / "out", format="json" if form == "jsonl" else form).to_table().to_pylist()
        assert {row["id"]: row["summary"] for row in rows} == texts
        assert rows[0]["evidence"] == [{"start": 0, "end": 12, "weight": 1.0}]


def test_the_same_job_again_does_only_what_is_missing(tmp_path):
    file = write_rows(tmp_path / "in.jsonl", [{"text": f"Row {n}."} for n in range(5000)])
    source, output = tmp_path, tmp_path / "out"  # the output lies inside the input
    batch(source, output, model="lead-3")
    lost, *kept = sorted(output.glob("part-*"))
    lost_rows, stamps = len(pd.read_parquet(lost)), [path.stat().st_mtime_ns for path in kept]
    lost.unlink()
    assert batch(source, output, model="lead-3", workers=1).skipped == 5000 - lost_rows
    assert [path.stat().st_mtime_ns for path in kept] == stamps
    assert pd.read_parquet(output)[["id", "summary"]].values.tolist() == [[n, f"Row {n}."] for n in range(5000)]

    with pytest.raises(UserError, match="another model"):
        batch(source, output, model="longest-3")
    write_rows(file, [{"text": "Changed."}])
    with pytest.raises(UserError, match="another input"):
        batch(source, output, model="lead-3")


def test_a_refused_job_does_not_bar_the_corrected_one(tmp_path, tiny_bart):
    source = write_rows(tmp_path / "in.jsonl", [{"text": "It rained all day."}])
    for mistake, message in (
        ({"workers": 999}, "999 CPUs"),
        ({"gpus": 999}, "999 GPUs"),
        ({"words": 999}, "can write"),
    ):
        with pytest.raises(UserError, match=message):
            batch(source, tmp_path / "out", model=tiny_bart, **mistake)
    assert batch(source, tmp_path / "out", model="lead-3").rows == 1
