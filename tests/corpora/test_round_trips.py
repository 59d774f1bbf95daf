"""Generated rows, saved in each form, read back."""

import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from ray_summ import UserError
from ray_summ.corpora import Corpus
from ray_summ.corpora.single import read_document

TEXTS = st.lists(st.text("ab ,;\t\"'\n=é語😀", max_size=12).map("Word{}.".format), min_size=1, max_size=6)


def save_workbook(path, sheets):
    with Workbook(path, {"strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


@settings(derandomize=True, deadline=None)
@given(TEXTS, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans())
def test_a_table_gives_the_same_rows_however_it_is_saved(tmp_path_factory, texts, delimiter, encoding, titled):
    folder = tmp_path_factory.mktemp("saved")
    rows = [["Export of Monday"], []] * titled + [["ID", "Text"], *([f"00{n}", t] for n, t in enumerate(texts)), []]
    with (folder / "a.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    objects = [{"id": f"00{n}", "text": text} for n, text in enumerate(texts)]
    (folder / "b.json").write_text(json.dumps(objects, ensure_ascii=False, indent=titled or None), encoding)
    (folder / "c.jsonl").write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in objects), encoding)
    save_workbook(folder / "d.xlsx", {"Rows": rows})
    assert [{"id": r.id, "text": r.text} for r in Corpus.open(folder).records()] == objects * 4


def test_a_workbook_gives_its_sheets_of_rows_and_not_its_cover(tmp_path):
    sheets = {
        "Cover": [["Read me"]],
        "Empty": [],
        "May": [["id", "text"], [7, "A."]],
        "June": [["Text", "ID"], ["B.", 8]],
    }
    records = Corpus.open(save_workbook(tmp_path / "a.xlsx", sheets)).records()
    assert [(record.id, record.text) for record in records] == [("7", "A."), ("8", "B.")]
    with pytest.raises(UserError, match="different columns"):
        Corpus.open(save_workbook(tmp_path / "b.xlsx", sheets | {"July": [["id", "article"], [9, "C."]]}))
    (tmp_path / "c.xlsx").write_bytes((tmp_path / "a.xlsx").read_bytes()[:-99])
    with pytest.raises(UserError, match=r"Cannot read .*c\.xlsx"):
        Corpus.open(tmp_path / "c.xlsx")


@pytest.mark.parametrize("wrap", [lambda messages: messages, lambda messages: {"messages": messages}])
def test_chat_messages_with_parts_and_tool_calls_are_a_dialogue(tmp_path, wrap):
    parts = [{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {}}]
    messages = [{"role": "user", "content": parts}, {"role": "assistant", "tool_calls": []}]
    (tmp_path / "chat.json").write_text(json.dumps(wrap([*messages, {"role": "assistant", "content": "A cat."}])))
    turns = read_document(str(tmp_path / "chat.json")).turns
    assert turns == (("user", "What is this?"), ("assistant", ""), ("assistant", "A cat."))


def test_quotes_that_are_only_text_swallow_no_row_of_a_tsv(tmp_path):
    (tmp_path / "a.tsv").write_text('id\ttext\n1\t"Hello she said\n2\tplain\n3\the is 5"\n')
    with pytest.raises(UserError, match="quote in line 2"):
        list(Corpus.open(tmp_path / "a.tsv").records())
