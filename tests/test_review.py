"""The ratings here are made up by the tests."""

import csv
import json
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from ray_summ import UserError
from ray_summ.review.export import export
from ray_summ.review.tally import describe_tally, tally

ROWS = 12


@pytest.fixture
def study(tmp_path):
    systems = {"good": "=1+1 Ann pays bill {}", "poor": "<b>Bo</b> runs off {}"}
    for name, summary in systems.items():
        rows = [{"id": n, "summary": summary.format(n) if n else "The same."} for n in range(ROWS)]
        (tmp_path / f"{name}.json").write_text(json.dumps(rows))
    chats = [{"id": n, "dialogue": f"=Ann: I pay {n}\nBo: bye" + " and on" * 400 * (n == 1)} for n in range(ROWS)]
    (tmp_path / "chats.json").write_text(json.dumps(chats))
    export(
        *(str(tmp_path / name) for name in ("good.json", "poor.json", "chats.json", "study")), raters=3, error_items=6
    )
    return tmp_path / "study"


def cells(sheet):
    return CalamineWorkbook.from_path(sheet).get_sheet_by_index(0, load_merged_cells=False).to_python()


def fill(study, name, answer, encoding="utf-8", delimiter=","):
    title, header, *rows = cells(study / "sheets" / f"{name}.xlsx")
    (study / "filled").mkdir(exist_ok=True)
    with (study / "filled" / f"{name} copy.csv").open("w", encoding=encoding, newline="") as file:
        filled = [[*row[: len(row) - len(given)], *given] for row in rows for given in [answer(row)]]
        csv.writer(file, delimiter=delimiter).writerows([title, header, *filled[::-1], [""] * len(header)])


def test_sheets_are_blind_shuffled_filtered_and_hold_only_text(study):
    first, second = (cells(study / "sheets" / f"preference-{rater}.xlsx")[2:] for rater in (1, 2))
    assert len(first) == ROWS - 2  # one pair is alike, and one dialogue is long
    assert [row[1] for row in first] != [row[1] for row in second]
    assert sorted(row[1] for row in first) == sorted(row[1] for row in second)
    assert {row[2][0] for row in first} == {"=", "<"}
    for sheet in (study / "sheets").iterdir():
        with zipfile.ZipFile(sheet) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
        assert not any(mark in content for mark in (b"<f>", b"good", b"poor"))


def test_a_tally_reads_sheets_as_spreadsheets_save_them(study):
    def prefers(mark):
        return lambda row: [" a" if row[2].startswith(mark) else "B", "", "X" * (mark == "="), "", ""]

    fill(study, "preference-1", prefers("="), "utf-8-sig", ";")
    fill(study, "preference-2", prefers("="), "utf-16", "\t")
    fill(study, "preference-3", prefers("<"))
    for rater in (1, 2):
        fill(study, f"who-did-what-{rater}", lambda row: ["Yes" if "Bo" in row[2] else "n"])
    found = tally([str(study / "filled"), str(study / "sheets" / "who-did-what-3.xlsx")], str(study / "key.json"))
    preference, errors = found["preference"], found["who-did-what"]
    assert (preference["preferred"], preference["p_value"]) == ([10, 0], 2 / 2**10)
    assert preference["reasons"]["fewer factual errors"] == [20, 0]
    assert preference["agreement"]["pairs"] == pytest.approx(1 / 3)
    assert (errors["mistaken"][0], errors["blank"], errors["agreement"]["kappa"]) == (0, 12, 1)
    assert errors["mistaken"][1] >= 5
    assert "sign test p = 0.00195" in describe_tally(found)


def test_mistakes_are_named(study):
    key = str(study / "key.json")
    with pytest.raises(UserError, match="no ratings"):
        tally([str(study)], key)
    fill(study, "preference-1", lambda row: ["both", "", "", "", ""])
    with pytest.raises(UserError, match=r"preference-1 copy.csv, item \w+: 'both'"):
        tally([str(study / "filled")], key)
    with pytest.raises(UserError, match="perhaps ratings"):
        export("a", "b", "c", str(study))
