"""A selector against the pseudo-labels of the test split."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ray_summ.metrics.ranking import area_under_curve, precision_and_recall
from ray_summ.models.pointer.selector import RecurrentSelector
from ray_summ.text.words import has_words
from ray_summ.training.shards import Shards

BATCH = 16
ROWS_FOR_LENGTHS = 256


@torch.inference_mode()
def study_selector(selector: RecurrentSelector, test: Shards, lengths: Sequence[int]) -> dict[str, Any]:
    tokens = []
    sums = dict.fromkeys(lengths, 0.0)
    for start in range(0, len(test), BATCH):
        examples = test.examples(range(start, min(start + BATCH, len(test))))
        batch = selector.make_batch(examples)
        for example, row in zip(examples, selector.probabilities(batch).numpy(), strict=True):
            row = row[: len(example["source"])]
            in_top = (-row).argsort().argsort() < example["words"]
            tokens.append(
                (row, example["labels"] > 0, np.arange(len(row)), in_top, list(map(has_words, example["source"])))
            )
        for length in lengths if start < ROWS_FOR_LENGTHS else ():
            asked = selector.probabilities(batch | {"words": torch.full_like(batch["words"], length)})
            sums[length] += float(asked[batch["source_mask"]].sum()) / min(len(test), ROWS_FOR_LENGTHS)
    weight, label, position, top, is_word = map(np.concatenate, zip(*tokens, strict=True))
    return {
        "auc": area_under_curve(weight, label),
        "auc_of_position": area_under_curve(-position, label),
        # Punctuation is never labelled, which any selector learns at once.
        "auc_on_words": area_under_curve(weight[is_word], label[is_word]),
        "above_half": precision_and_recall(weight > 0.5, label),
        "top_words": precision_and_recall(top, label),
        "summed_weight": {str(length): total for length, total in sums.items()},
    }
