"""Facts about a word's place in its source and query, which a small corpus is too small to teach."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ray_summ.models.pointer.vocabulary import UNKNOWN, Vocabulary

FEATURES = 8
STEM_LETTERS = 5


def word_features(source: Sequence[str], query: Sequence[str], vocabulary: Vocabulary) -> Tensor:
    """(source, FEATURES)"""
    stems = [word[:STEM_LETTERS] for word in source]
    asked, asked_stems = set(query), {word[:STEM_LETTERS] for word in query}
    counts, firsts = Counter(stems), {stem: at for at, stem in reversed(list(enumerate(stems)))}
    ranks = np.array(vocabulary.ids(source))
    rarity = np.log(np.where(ranks == UNKNOWN, 2 * len(vocabulary), ranks)) / np.log(len(vocabulary))
    frequency = np.log([counts[stem] for stem in stems])
    positions, first = np.arange(len(source)), np.array([firsts[stem] for stem in stems])
    columns = [
        rarity,
        frequency,
        frequency * rarity**2,
        first == positions,
        np.log1p(positions) / 3 - 1,
        np.log1p(first) / 3 - 1,
        [word in asked for word in source],
        [stem in asked_stems for stem in stems] * rarity,
    ]
    return torch.from_numpy(np.stack(columns, axis=1, dtype=np.float32))
