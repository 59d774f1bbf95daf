import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ray_summ.errors import RowError, UserError
from ray_summ.evaluation import baseline_predictions, evaluate, score_records
from ray_summ.records import Record


def records(summaries):
    return [Record(key, references=(text,)) for key, text in summaries.items()]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_rows_match_by_id_and_the_score_is_the_plain_mean():
    result = score_records(
        records({"8": "a dog", "7": "a cat", "9": "spare"}), records({7: "a cat", 8: "a big old hen"})
    )
    assert result.ids == (7, 8)
    assert result.row_scores["rouge1"] == pytest.approx([100, 100 / 3])
    assert (result.rouge1, result.precision["rouge1"], result.recall["rouge1"]) == pytest.approx((200 / 3, 75, 62.5))
    assert (result.count, result.missing, result.unmatched, result.words) == (2, 0, 1, 2)


def test_missing_and_failed_predictions_score_zero_and_rows_without_a_reference_are_left_out():
    predictions = [
        *records({1: "a cat", 2: " ", 5: "a cat"}),
        Record(3, references=("a cat",), error=RowError("x", "y")),
    ]
    references = [*records({1: "a cat", 2: "a cat", 3: "a cat", 4: "a cat", 5: " "}), Record(6)]
    result = score_records(predictions, references)
    assert (result.rouge1, result.count, result.missing, result.no_reference, result.words) == (25, 4, 3, 2, 2)


def test_a_few_predictions_of_many_references_are_scored():
    result = score_records(records({0: "a cat"}), records(dict.fromkeys(range(50), "a cat")))
    assert (result.rouge1, result.missing) == (2, 49)


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        (records({7: "a", "7": "b"}), records({7: "a"}), "'7' is repeated in the predictions"),
        (records({7: "a"}), records({7: "a", "7": "b"}), "'7' is repeated in the references"),
        (records(dict.fromkeys(range(50), "a")), records(dict.fromkeys(range(49, 99), "a")), "Only 1 of 50"),
        (records({"007": "a"}), records({7: "a"}), "Only 0 of 1"),
        ([], records({7: "a"}), "no rows"),
        (records({7: "a"}), [Record(7)], "--reference-column"),
    ],
)
def test_mistakes_get_one_line(predictions, references, message):
    with pytest.raises(UserError, match=message) as raised:
        score_records(predictions, references)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(("others", "lsum"), [("A dog.", 100), ("A dog.\nA hen.", 60)])
def test_one_line_is_split_unless_its_file_comes_in_lines(others, lsum):
    predictions = records({1: "Dogs bark loudly. Cats sleep.", 2: others, 3: others})
    references = records({1: "Cats sleep. Dogs bark loudly.", 2: others, 3: others})
    assert score_records(predictions, references).row_scores["rougeLsum"][0] == pytest.approx(lsum)


def test_one_line_predictions_are_split_against_references_in_lines():
    result = score_records(records({1: "Dogs bark. Cats sleep."}), records({1: "Cats sleep, dogs bark.\nHens lay."}))
    assert result.precision["rougeLsum"] == 100


def test_predictions_need_a_summary_column(tmp_path):
    references = write_jsonl(tmp_path / "references.jsonl", [{"id": 1, "summary": "a cat"}])
    with pytest.raises(UserError, match="call that column"):
        evaluate(write_jsonl(tmp_path / "predictions.jsonl", [{"id": 1, "output": "a cat"}]), references)


def test_the_result_is_json_and_repeatable():
    arguments = records({1: "a cat", 2: "a dog", 3: "no"}), records({1: "a cat", 2: "a hen", 3: "an owl"})
    result = json.loads(json.dumps(score_records(*arguments).to_dict()))
    assert result == score_records(*arguments).to_dict()
    assert result["intervals"]["rouge1"][0] < result["rouge1"] == 50 < result["intervals"]["rouge1"][1]
    assert "stem:porter" in result["signature"]


def test_two_systems_compare_on_the_same_rows_only():
    references = records({1: "a cat", 2: "a hen"})
    perfect = score_records(references, references)
    assert perfect.compare(score_records(records({1: "a dog", 2: "a dog"}), references))["rouge1"].mean == 50
    with pytest.raises(UserError, match="different rows"):
        perfect.compare(score_records(references, references[:1]))


def test_a_batch_folder_against_named_columns(tmp_path):
    rows = [{"key": key, "one": "an owl", "two": "a cat"} for key in (5, 6, 7)]
    references = write_jsonl(tmp_path / "references.jsonl", rows)
    output = tmp_path / "output"
    output.mkdir()
    (output / "_SUCCESS").touch()
    table = pa.table({"id": [6, 5], "summary": [None, "a cat"], "words": [0, 2], "error": ["empty: no words", None]})
    pq.write_table(table, output / "part-00000.parquet")
    result = evaluate(output, references, reference_columns=["one", "two"], id_column="key", limit=2)
    assert (result.rouge1, result.count, result.missing) == (50, 2, 1)


def test_predictions_may_share_the_references_id_column(tmp_path):
    rows = [{"key": "b", "summary": "a cat"}, {"key": "a", "summary": "an owl"}]
    predictions, references = write_jsonl(tmp_path / "p.jsonl", rows), write_jsonl(tmp_path / "r.jsonl", rows[::-1])
    assert evaluate(predictions, references, id_column="key").rouge1 == 100


def test_ids_guarded_from_spreadsheets_still_match(tmp_path):
    ids = ["=a", "+b", "-5", "@d"]
    references = write_jsonl(tmp_path / "references.jsonl", [{"id": key, "summary": "- a cat"} for key in ids])
    predictions = tmp_path / "predictions.csv"
    predictions.write_text("id,summary\n" + "".join(f"'{key},'- a cat\n" for key in ids))
    assert evaluate(predictions, references).rougeLsum == 100


def test_a_baseline_is_computed_from_the_references_documents(tmp_path):
    summary = "It rained. We left. They stayed."
    rows = [{"story": f"{summary} The sun came out.", "summary": summary}, {"story": "", "summary": "Nothing."}]
    result = evaluate("lead-3", write_jsonl(tmp_path / "corpus.jsonl", rows), text_column="story")
    assert (result.rouge2, result.count, result.missing, result.words) == (50, 2, 1, 6)


def test_bad_arguments():
    with pytest.raises(UserError, match="lead-3 or longest-3"):
        baseline_predictions("lead-4", [])
    with pytest.raises(UserError, match="limit"):
        evaluate("lead-3", "corpus.jsonl", limit=0)


def test_scoring_imports_neither_torch_nor_ray():
    code = "import sys, ray_summ.evaluation; assert not {'torch', 'ray'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
