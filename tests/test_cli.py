import io
import json
import subprocess
import sys

import pytest

from ray_summ import Summarizer
from ray_summ.cli import main
from ray_summ.training.splits import SAMPLES

CHATS = str(SAMPLES / "chats" / "test.jsonl")


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(map(str, arguments)))
    return stopped.value.code, *capsys.readouterr()


def test_summarize_prints_what_the_library_returns(capsys, tiny_bart, dialogues, tmp_path, monkeypatch):
    (tmp_path / "chat.txt").write_text(dialogues[0], encoding="utf-16")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(dialogues[1].encode())))
    code, out, _ = run(capsys, "summarize", tmp_path / "chat.txt", "-", "--model", tiny_bart, "--words", 9, "--json")
    rows = list(map(json.loads, out.splitlines()))
    assert code == 0
    assert list(rows[0]) == ["id", "summary", "words", "finish_reason", "read_fraction", "error", "evidence"]
    expected = Summarizer.load(tiny_bart).summarize_many(dialogues[:2], words=9)
    assert [row["summary"] for row in rows] == [summary.text for summary in expected]


def test_summarize_says_when_it_could_not_read_to_the_end(capsys, tiny_bart, dialogues, tmp_path):
    (tmp_path / "long.txt").write_text(" ".join(dialogues))
    code, out, err = run(capsys, "summarize", tmp_path / "long.txt", "--model", tiny_bart, "--preset", "exact")
    assert (code, bool(out)) == (0, True)
    assert "only the first" in err


def test_summarize_shows_evidence_as_plain_text(capsys, tmp_path):
    (tmp_path / "chat.txt").write_text("[9:00] Ann: Lunch at the \x1b[31mharbour?\n[9:01] Bo: Yes, at noon.")
    _, out, _ = run(capsys, "summarize", tmp_path / "chat.txt", "--model", "extract", "--speaker", "ann", "--evidence")
    assert out == "Ann: Lunch at the [31mharbour?\n  1.00  [9:00] Ann: Lunch at the [31mharbour?\n"


def test_evaluate_prints_a_line_for_each_system(capsys):
    code, out, _ = run(capsys, "evaluate", CHATS, "lead-3", "--references", CHATS, "--json")
    perfect, lead = map(json.loads, out.splitlines())
    assert (code, perfect["rouge2"], perfect["count"]) == (0, 100, 24)
    assert lead["intervals"]["rouge1"][0] < lead["rouge1"] < lead["intervals"]["rouge1"][1] < 60


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("summarize missing.txt", "missing.txt"),
        ("summarize blank.txt --model lead-3", "no words"),
        ("batch missing.csv --output out", "missing.csv"),
        ("batch rows.csv --output out --text-column story", "no column 'story'"),
        ("batch blanks.csv --output out --model lead-3", "no usable rows"),
        ("batch rows.csv --output out --model nobody/nothing", "Cannot find the model"),
        ("batch rows.csv --output . --model lead-3", "holds other files"),
        ("batch rows.csv --output out --model lead-3 --format xml", "no format"),
        ("batch rows.csv --output out --model lead-3 --query Why?", "always takes three"),
        ("batch rows.csv --output out --model {model} --words 999", "can write"),
        ("train data.val= data.train=*s.csv data.test=*s.csv", "has the rows of data.train"),
        ("summarize rows.csv --model lead-3", "several rows"),
        ("batch rows.csv --output out --order-by id", "add --group-by"),
        ("sweep sweep.grid.model.placement=0-9999", "does not fit the model"),
        ("train quickstrat", "no recipe"),
        ("train train.epoch=1", "did you mean train.epochs?"),
        ("train data.test=missing.json", "missing.json"),
        ("train data.reference_column=gist", "no column 'gist'"),
        ("train model.base=nobody/nothing", "Cannot find the model"),
        (
            "train model.base={model} data.train=blanks.csv data.val= data.test=",
            "no usable rows (1 empty, 1 no_reference)",
        ),
        ("train model.base={model} data.test=rows.csv", "repeated"),
        ("prepare model.base={model} data.val=blanks.csv --output out", "no usable rows"),
    ],
)
def test_a_mistake_is_one_line_before_ray_starts(capsys, tmp_path, monkeypatch, tiny_bart, arguments, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ray.init", lambda **_: pytest.fail("Ray was started"))
    (tmp_path / "blank.txt").write_text("\n")
    (tmp_path / "rows.csv").write_text("id,text,summary\n1,It rained.,Rain.\n1,It snowed.,Snow.\n")
    (tmp_path / "blanks.csv").write_text("id,text,summary\n1,,Rain.\n" + "2,It snowed.,\n" * ("batch" not in arguments))
    code, out, err = run(capsys, *arguments.format(model=tiny_bart).split())
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err
    assert not (tmp_path / "out").exists()


def test_help_and_the_baselines_import_nothing_heavy():
    script = (
        "import sys, ray_summ.cli; from ray_summ import Summarizer; Summarizer.load('lead-3').summarize('Hi there.');"
        "print([name for name in ('ray', 'torch', 'transformers') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
