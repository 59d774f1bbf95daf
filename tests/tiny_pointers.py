"""Small recurrent models with random weights."""

import torch

from ray_summ.models.pointer.examples import PointerExamples
from ray_summ.models.pointer.generator import GeneratorShape, PointerGenerator
from ray_summ.models.pointer.selector import RecurrentSelector, SelectorShape
from ray_summ.models.pointer.vocabulary import Vocabulary
from ray_summ.records import Document

VOCABULARY = Vocabulary([".", "the", "a", "in", "on", "will", "who", "bridge", "town", "opens", ",", '"', "i", "'s"])
SHAPE = {"embedding": 6, "hidden": 4, "length_embedding": 3, "length_encoding": "smooth", "dropout": 0.0, "window": 60}
ROWS = [
    ("The town bridge opens in May. Okafor will cut the ribbon.", "Okafor opens the bridge soon.", "Who opens it?"),
    ("Rain fell.", "Rain.", "What fell in the town on Monday?"),
    ("Hail", "A storm came in the night, with hail.", "Why?"),
]


def tiny_selector(needs_query, **changes):
    torch.manual_seed(0)
    return RecurrentSelector(SelectorShape(**SHAPE | changes, needs_query=needs_query), VOCABULARY).eval()


def tiny_generator(coverage=0.0):
    torch.manual_seed(1)
    shape = GeneratorShape(
        **SHAPE, decoder_hidden=8, attention=5, coverage=coverage, usual_words=6, search={"max_tokens": 30}
    )
    generator = PointerGenerator(shape, VOCABULARY).eval()
    if coverage:
        torch.nn.init.normal_(generator.attend_coverage, std=3)
    return generator


def tiny_examples():
    maker = PointerExamples(60, 20, needs_query=True)
    return [maker(Document(text), reference, query)[0] for text, reference, query in ROWS]
