import csv
import io
import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from ray_summ.corpora import Corpus, decode_text, read_text
from ray_summ.corpora.formats import json_stream
from ray_summ.corpora.spreadsheet import as_text_cell
from ray_summ.errors import UserError
from ray_summ.records import Record

TEXTS = st.text(st.sampled_from("ab ,;\t\"'\\\r\n{}[]é日😀\u2028"), max_size=20).filter(str.strip)
ROWS = st.lists(st.fixed_dictionaries({"id": TEXTS, "text": TEXTS, "summary": TEXTS}), min_size=1, max_size=5)
SEEDED = settings(
    derandomize=True, max_examples=25, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_parquet(rows):
    data = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), data)
    return data.getvalue()


def as_json_columns(rows):
    return json.dumps({name: {str(number): row[name] for number, row in enumerate(rows)} for name in rows[0]})


SAVERS = {
    "array.json": lambda rows: json.dumps(rows, indent=1, ensure_ascii=False),
    "array.json.gz": json.dumps,
    "columns.json.gz": as_json_columns,
    "indented.json": lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows),
    "lines.json": list,
    "lines.jsonl.gz": list,
    "commas.csv": as_csv,
    "semicolons.csv.gz": lambda rows: as_csv(rows, ";"),
    "tabs.tsv": lambda rows: as_csv(rows, "\t"),
    "table.parquet": as_parquet,
}


def outcomes(records):
    return [(record.id, record.error.reason if record.error else record.text) for record in records]


@pytest.mark.parametrize("name", SAVERS)
@SEEDED
@given(rows=ROWS)
def test_rows_survive_every_format(read, monkeypatch, name, rows):
    monkeypatch.setattr(json_stream, "_CHUNK", 7)
    expected = [Record(row["id"], row["text"], references=(row["summary"],)) for row in rows]
    if name.endswith(".tsv"):  # a cell with both may look like rows, which is refused as ambiguous
        assume(
            not any("\t" in text and "\n" in text.replace("\r", "\n") for text in map("".join, map(dict.values, rows)))
        )
    assert read(name, SAVERS[name](rows)) == expected


CLEAN = 'id,text\n007,"Zoë’s at the café, no?\nYes"\n8,It costs €5\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        "Transcript\nExported on Monday, by Ann\n\n" + CLEAN,
        CLEAN.replace("\n8", "\n,\n\n8") + ",\n",
        CLEAN.replace("id,text", '" ID ", "Text"'),
        CLEAN.replace(",", ", ").replace(",  ", ", "),
        CLEAN.replace("\n8", "\nid,text\n8"),
        'sep=;\nid;text;;\n007;"Zoë’s at the café, no?\nYes";;\n8;It costs €5;;\n',
    ],
)
def test_csv_as_people_save_it(read, content):
    assert outcomes(read("a.csv", content)) == [("007", "Zoë’s at the café, no?\nYes"), ("8", "It costs €5")]


def test_bad_csv_rows_are_reported_and_swallow_no_others(read):
    records = read("a.csv", 'id,text\na,one, two\nb\nc,"open\nd,fine\ne,"also, fine"\n')
    bad = [(name, "malformed_row") for name in "abc"]
    assert outcomes(records) == [*bad, ("d", "fine"), ("e", "also, fine")]
    assert "line 4 of a.csv" in records[2].error.detail


def test_a_quote_in_tsv_may_be_text(read):
    records = read("a.tsv", 'id\ttext\na\t"Hi," he said\nb\t"open\nc\tend\n')
    assert outcomes(records) == [("a", '"Hi," he said'), ("b", '"open'), ("c", "end")]


def test_csv_of_one_column_keeps_empty_and_long_cells(read):
    long = "word " * 100_000
    assert outcomes(read("a.csv", f'text\n""\n{long}\n')) == [(0, ""), (1, long)]


def test_protected_cells_of_a_batch_output_read_back_as_written(read):
    values = ["=1+1", "+1", "- point", "@ann", "\tx", "\rx", "'tis", "plain"]
    assert [as_text_cell(value) for value in values] == [*(f"'{value}" for value in values[:6]), "'tis", "plain"]
    rows = [{"id": as_text_cell(value), "summary": as_text_cell(value), "finish_reason": "stop"} for value in values]
    records = read("part.csv", as_csv(rows), need_text=False, need_references=True)
    assert [(record.id, *record.references) for record in records] == [(value, value) for value in values]


def test_bad_json_lines_keep_their_place(read):
    content = '{"text": "cut\n{"text": "é"}\n\n[1]\n'.encode() + b'{"text": "\xff"}\n{"text": "last"}'
    expected = ["malformed_row", "é", "malformed_row", "invalid_unicode", "last"]
    assert outcomes(read("a.jsonl", content)) == list(enumerate(expected))


def test_odd_values_in_a_json_array_spoil_one_row_at_most(read):
    records = read("a.json", r'[{"text": "\ud83d"}, {"text": NaN}, 5, {"text": "fine"}]')
    assert outcomes(records) == list(enumerate(["invalid_unicode", "", "malformed_row", "fine"]))


def test_a_json_array_is_not_held_in_memory(write):
    path = write("a.json", json.dumps([{"text": "x" * 1000}] * 15_000))
    corpus = Corpus.open(path)
    tracemalloc.start()
    rows = sum(1 for _ in corpus.records())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 15_000
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize("name", ["array.json", "columns.json.gz", "lines.jsonl.gz", "table.parquet"])
def test_a_truncated_file_is_refused_by_name(write, name):
    path = write(name, SAVERS[name]([{"text": f"row {number}"} for number in range(50)]))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match=name):
        list(Corpus.open(path).records())


def test_json_columns_that_do_not_line_up_are_refused(read):
    with pytest.raises(UserError, match="same rows"):
        read("a.json", '{"text": {"0": "a", "1": "b"}, "summary": {"1": "b", "0": "a"}}')


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_story_highlights_become_one_reference(read, line_end):
    records = read("abc.story", (line_end * 2).join(["The news.", "@highlight", "One", "@highlight", "Two"]))
    assert records == [Record("abc", "The news.", references=("One\nTwo",))]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("", "utf-8"),
        ("a\r\nb", "utf-8-sig"),
        ("今日は晴れ", "utf-16"),
        ("It’s fine", "cp1252"),
        ("Привет, как дела? Всё хорошо.", "cp1251"),
        ("今日は天気がいいですね。", "cp932"),
    ],
)
def test_plain_text_in_any_usual_encoding(write, text, encoding):
    assert read_text(write("notes.gz", text.encode(encoding))) == text


def test_binary_data_is_not_text():
    with pytest.raises(UserError, match="plain text"):
        decode_text(bytes(range(256)))


def test_a_warning_names_a_guessed_code_page(caplog):
    decode_text("Zoë’s at the café".encode())
    assert not caplog.text
    decode_text("Zoë’s at the café".encode("cp1252"))
    assert "read as cp1252" in caplog.text


def test_an_accent_far_into_a_file_of_plain_letters_is_read_as_utf8(tmp_path, caplog):
    (tmp_path / "rows.csv").write_text("text\n" + "It rained all day.\n" * 100_000 + "Café olé\n", encoding="utf-8")
    *_, last = Corpus.open(tmp_path / "rows.csv").records()
    assert (last.text, caplog.text) == ("Café olé", "")
