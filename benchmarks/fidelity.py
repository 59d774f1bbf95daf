"""Checks on a real checkpoint that the preset exact gives the tokens of `transformers.generate`.

python benchmarks/fidelity.py CORPUS
"""

import argparse

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from ray_summ import Controls, Summarizer
from ray_summ.corpora import Corpus
from ray_summ.models import DEFAULT_MODEL
from ray_summ.records import Document


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--documents", type=int, default=20)
    options = parser.parse_args()
    texts = [record.text for record in Corpus.open(options.corpus).records(options.documents)]
    summarizer = Summarizer.load(options.model, preset="exact", device="cpu")
    drafts = (summarizer._writer.draft(Document(text), Controls(), summarizer._weigher) for text in texts)
    results = summarizer._writer.engine.run(draft.parts[0].request for draft in drafts)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    network = AutoModelForSeq2SeqLM.from_pretrained(options.model)
    window, same = network.config.max_position_embeddings, 0
    for text, result in zip(texts, results, strict=True):
        tokens = network.generate(**tokenizer(text, truncation=True, max_length=window, return_tensors="pt"))
        same += tuple(tokens[0].tolist()) == result.hypothesis.tokens
    print(f"exact gives the tokens of generate on {same} of {len(texts)} documents")
    raise SystemExit(same != len(texts))


if __name__ == "__main__":
    main()
