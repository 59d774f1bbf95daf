import pickle
import subprocess
import sys
from types import SimpleNamespace

import pytest

from ray_summ.corpora import Columns, Corpus, fingerprint
from ray_summ.errors import UserError
from ray_summ.records import Record


def texts(location, **options):
    return [record.text for record in Corpus.open(location, **options).records()]


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    """Stands in for the hub's two libraries, and holds one dataset."""
    hub = SimpleNamespace(revision="abc", calls=[])

    def dataset_info(name, timeout):
        hub.calls.append(name)
        if name != "owner/chats":
            raise OSError("404 Client Error.\nRepository Not Found")
        return SimpleNamespace(sha=hub.revision)

    class Stream:
        column_names = ("id", "dialogue")

        def select_columns(self, names):
            return ({"id": number, "dialogue": "hi"} for number in range(10**12))

    def load_dataset(name, config, *, split, revision, streaming):
        hub.calls.append((config, split, revision, streaming))
        return Stream()

    api = SimpleNamespace(dataset_info=dataset_info)
    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(HfApi=lambda: api))
    monkeypatch.setitem(sys.modules, "datasets", SimpleNamespace(load_dataset=load_dataset))
    monkeypatch.chdir(tmp_path)
    return hub


def test_a_folder_of_documents(write, tmp_path):
    for name in ("b.md", "a/c.TXT", "README.md", "licence.txt", "_notes.txt", ".git/d.txt", "license-dispute.txt"):
        write(name, "text")
    write("broken.txt", bytes(range(256)))
    found = [(record.id, record.error is None) for record in Corpus.open(tmp_path).records()]
    assert found == [("a/c.TXT", True), ("b.md", True), ("broken.txt", False), ("license-dispute.txt", True)]


def test_row_numbers_run_across_files(write, tmp_path):
    write("a.jsonl", "")
    write("b.jsonl", [{"text": "one"}])
    write("c.csv", "Text\ntwo\nthree\n")
    corpus = pickle.loads(pickle.dumps(Corpus.open(tmp_path)))
    assert list(corpus.records(limit=2)) == [Record(0, "one"), Record(1, "two")]


def test_globs_uris_and_links(write, tmp_path):
    for name in ("a.txt", "b.md", "x/c.txt", "x/y/d.txt", "[1].md"):
        write(name, name)
    assert texts("*.txt") == ["a.txt"]
    assert texts("*/*.txt") == ["x/c.txt"]
    assert texts(f"{tmp_path.as_uri()}/**/*.txt") == ["a.txt", "x/c.txt", "x/y/d.txt"]
    assert texts("[1].md") == ["[1].md"]
    (tmp_path / "link.jsonl").symlink_to(write("blob", [{"text": "linked"}]))
    assert texts("link.jsonl") == ["linked"]


def test_a_folder_of_splits_gives_the_one_asked_for(write, tmp_path):
    for name in ("train.jsonl", "validation-00000-of-00001.jsonl"):
        write(name, [{"text": name[:3]}])
    assert texts(tmp_path, split="val") == ["val"]
    assert texts("train.jsonl", split="val") == ["tra"]
    assert texts(tmp_path) == ["tra", "val"]


def test_a_batch_output_opens_as_predictions(write, tmp_path):
    write("_manifest.json", "{}")
    write("_SUCCESS", "")
    write("part-0.jsonl", [{"id": 1, "summary": "s", "error": None}, {"id": 2, "summary": None, "error": "empty"}])
    corpus = Corpus.open(tmp_path, need_text=False, need_references=True)
    assert list(corpus.records()) == [Record(1, references=("s",)), Record(2)]


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("data/train.json", "no such file"),
        ("folder/typo", "no such file"),
        ("folder", "is empty"),
        ("*.tsv", "No file matches"),
        ("book.docx", "unknown format"),
        ("empty.csv", "has no rows"),
        ("prose.jsonl", "line 1 of prose.jsonl is not valid JSON"),
    ],
)
def test_mistakes_get_one_line_and_no_call_to_the_hub(write, hub, location, message):
    for name in ("folder/_SUCCESS", "book.docx", "empty.csv"):
        write(name, "")
    write("prose.jsonl", "Dear Ann,")
    with pytest.raises(UserError, match=message) as raised:
        Corpus.open(location)
    assert "\n" not in str(raised.value)
    assert hub.calls == []


@pytest.mark.parametrize(
    ("location", "split", "asked"),
    [
        ("owner/chats", None, (None, "train")),
        ("owner/chats", "val", (None, "validation")),
        ("owner/chats:test", "val", (None, "test")),
        ("owner/chats:3.0.0:val", None, ("3.0.0", "validation")),
    ],
)
def test_hub_datasets_stream_at_one_revision(hub, location, split, asked):
    corpus = Corpus.open(location, split=split)
    hub.revision = "newer"
    assert list(corpus.records(limit=2)) == [Record(0, "hi"), Record(1, "hi")]
    assert hub.calls[-1] == (*asked, "abc", True)
    assert corpus.fingerprint != Corpus.open(location, split=split).fingerprint


def test_an_unknown_hub_dataset_gets_one_line():
    with pytest.raises(UserError, match=r"owner/typo.*Repository Not Found.*owner/name:split"):
        Corpus.open("owner/typo")


def test_the_fingerprint_follows_content_and_columns(write):
    first = Corpus.open(write("a.csv", "text,body\n1,2\n")).fingerprint
    assert Corpus.open(write("moved/a.csv", "text,body\n1,2\n"), Columns(text="text")).fingerprint == first
    assert Corpus.open("a.csv", Columns(text="body")).fingerprint != first
    assert Corpus.open(write("a.csv", "text,body\n3,2\n")).fingerprint != first


def test_the_fingerprint_of_a_large_corpus_follows_its_size(write, monkeypatch):
    monkeypatch.setattr(fingerprint, "MAX_HASHED_BYTES", 0)
    first = Corpus.open(write("a.txt", "one")).fingerprint
    assert Corpus.open("a.txt").fingerprint == first
    assert Corpus.open(write("a.txt", "three")).fingerprint != first


def test_importing_is_light():
    code = "import sys, ray_summ.corpora; assert not {'torch', 'ray', 'datasets'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
