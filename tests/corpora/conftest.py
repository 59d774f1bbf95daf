import gzip
import json

import pytest

from ray_summ.corpora import Columns, Corpus


@pytest.fixture
def write(tmp_path):
    """Saves bytes, text, or a list of rows as JSON Lines, gzipped if the name says so."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write


@pytest.fixture
def read(write):
    def read(name, content, columns=None, **options):
        return list(Corpus.open(write(name, content), columns or Columns(), **options).records())

    return read
