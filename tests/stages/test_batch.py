import csv
import datetime
import json

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from ray_summ import Controls, Summarizer, UserError, batch, evaluate
from ray_summ.errors import JobError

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
    assert bookkeeping - {"_lock"} == {"_SUCCESS", "_manifest.json", "_intakes"}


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
        assert rows[0]["evidence"][0].items() >= {"start": 0, "end": 12, "weight": 1.0}.items()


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
    with pytest.raises(UserError, match=r"in\.jsonl has changed"):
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


def test_new_files_are_picked_up_and_finished_ones_may_go(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    monday = write_rows(inbox / "monday.jsonl", [{"text": "One."}, {"text": ""}, {"text": "Three."}])
    batch(inbox, tmp_path / "out", model="lead-3")
    write_rows(inbox / "friday.jsonl", [{"text": "Four."}])
    monday.rename(inbox / "renamed.jsonl")
    result = batch(inbox, tmp_path / "out", model="lead-3")
    assert (result.rows, result.skipped, result.errors) == (4, 3, {"empty": 1})
    expected = [[0, "One."], [1, ""], [2, "Three."], [3, "Four."]]
    assert pd.read_parquet(tmp_path / "out")[["id", "summary"]].values.tolist() == expected

    write_rows(inbox / "sunday.jsonl", [{"id": "x", "text": "Five."}])
    with pytest.raises(UserError, match="The column id is int64"):
        batch(inbox, tmp_path / "out", model="lead-3")
    with pytest.raises(UserError, match="was made from"):
        batch(inbox / "sunday.jsonl", tmp_path / "out", model="lead-3")
    assert len(pd.read_parquet(tmp_path / "out")) == 4
    assert (tmp_path / "out" / "_SUCCESS").exists()
    write_rows(inbox / "sunday.jsonl", [{"text": ""}])
    for _ in range(2):
        with pytest.raises(JobError, match="Most rows failed"):
            batch(inbox, tmp_path / "out", model="lead-3")


def test_a_new_document_with_an_old_ones_text_gets_its_row(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "a.txt").write_text("Thanks.")
    batch(inbox, tmp_path / "out", model="lead-3")
    (inbox / "a.txt").rename(inbox / "b.txt")
    assert batch(inbox, tmp_path / "out", model="lead-3").rows == 2


def test_columns_are_carried_through_with_their_types(tmp_path):
    day = datetime.date(2024, 3, 12)
    columns = {
        "text": ["One."] * 3000,
        "day": [None] * 2999 + [day],
        "summary": ["Mine."] * 3000,
        "tags": [["a"]] * 3000,
    }
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    batch(tmp_path / "in.parquet", tmp_path / "out", model="lead-3", keep_columns=["day", "summary", "tags"])
    last = ds.dataset(tmp_path / "out").to_table().to_pylist()[-1]
    assert (last["day"], last["input_summary"], last["summary"], last["tags"]) == (day, "Mine.", "One.", ["a"])


def test_every_control_can_come_from_a_column(tmp_path, tiny_reranker):
    chat = "Ann: The hall opens in May.\nBo: Tickets cost ten pounds.\nCy: Nobody expects rain on the day."
    asked = [{"query": "When?"}, {"speaker": "bo", "sentences": 1}, {"words": 2}, {"max_words": 6}, {"speaker": "Zed"}]
    source = write_rows(tmp_path / "in.jsonl", [{"text": chat} | row for row in [*asked, {"words": 3, "sentences": 1}]])
    columns = {f"{name}_column": name for name in ("query", "speaker", "words", "max_words", "sentences")}
    result = batch(source, tmp_path / "out", model="extract", selector=tiny_reranker, workers=1, **columns)
    expected = Summarizer.load("extract", selector=tiny_reranker).summarize_each(
        (chat, Controls(**row)) for row in asked
    )
    assert pd.read_parquet(tmp_path / "out")["summary"].tolist()[:5] == [summary.text for summary in expected]
    assert result.errors == {"unknown_speaker": 1, "controls": 1}


def test_messages_are_assembled_across_files(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    header = "Chat;Sent;From;Message\n"
    (inbox / "a.csv").write_text(
        header + "10;2024-03-12 10:00;Bo;Yes: noon.\n9;2024-03-12;Cy;Alone.\n;2024-03-12;Di;Lost.\n"
    )
    (inbox / "b.csv").write_text(header + "10;2024-03-12T09:59:00;Ann;Lunch?\n")
    options = {"model": "lead-3", "group_by": "chat", "order_by": "sent", "speaker_column": "from", "evidence": True}
    assert batch(inbox, tmp_path / "out", **options).errors == {"no_group": 1}
    rows = ds.dataset(tmp_path / "out").to_table().to_pylist()
    expected = [("9", "Cy: Alone."), ("10", "Ann: Lunch?\nBo: Yes: noon."), (None, "")]
    assert [(row["id"], row["summary"]) for row in rows] == expected
    assert [(span["speaker"], span["time"]) for span in rows[1]["evidence"]][1] == ("Bo", "2024-03-12 10:00")

    (inbox / "c.csv").write_text(header + "10;2024-03-13;Ann;Late!\n")
    with pytest.raises(UserError, match="summarized already"):
        batch(inbox, tmp_path / "out", **options)
    (inbox / "c.csv").write_text(header + "11;01/02/2024;Ann;When?\n")
    with pytest.raises(UserError, match="Cannot order messages by '01/02/2024'"):
        batch(inbox, tmp_path / "out", **options)


def test_a_job_in_which_most_rows_fail_is_a_failure(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"text": "One."}, {"text": ""}, {"text": 7}])
    for _ in range(2):
        with pytest.raises(JobError, match="1 empty, 1 not_text"):
            batch(source, tmp_path / "out", model="lead-3")
    assert len(pd.read_parquet(tmp_path / "out")) == 3
    assert not (tmp_path / "out" / "_SUCCESS").exists()
