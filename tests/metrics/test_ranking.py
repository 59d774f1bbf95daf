import numpy as np

from ray_summ.metrics.openings import is_only_an_opening, opening
from ray_summ.metrics.ranking import area_under_curve, precision_and_recall


def test_auc_counts_a_tie_as_half():
    labels = np.array([True, True, False, False])
    assert area_under_curve(np.array([0.9, 0.4, 0.4, 0.1]), labels) == 3.5 / 4
    assert area_under_curve(np.ones(2), labels[:2]) is None
    assert precision_and_recall(np.array([True, False, True, True]), labels) == {"precision": 1 / 3, "recall": 1 / 2}


def test_openings():
    source = "Rain fell - hard - on the town. Roads shut early. Cows swam to the hill."
    assert opening(source, 3) == "Rain fell - hard"
    assert is_only_an_opening("Rain fell hard on the town.", source)
    assert not is_only_an_opening("Rain fell hard. Cows swam to the hill.", source)
