import numpy as np
import pytest

from ray_summ.metrics.bootstrap import difference_over_seeds, seed_variance
from ray_summ.metrics.name_swap import NameSwap
from ray_summ.metrics.significance import agreement, holm, share_interval, sign_test
from ray_summ.records import Record

CHAT = Record(0, "Ann Lee: Bo, is Bob there?\nBo: No, Ann. Anna is.\nCy: Hi Bo's friend")


def test_worked_cases():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert [sign_test(63, 37), sign_test(0, 5), sign_test(0, 0)] == pytest.approx([0.01203, 0.0625, 1], abs=1e-5)
    # Pairs agree in 1, 1/3 and 1 of the items, and by chance in (5² + 4²) / 9².
    assert agreement(["aaa", "aab", "bbb", "a"]) == pytest.approx({"pairs": 7 / 9, "kappa": (63 - 41) / (81 - 41)})
    assert agreement(["aa"]) == {"pairs": 1, "kappa": None}
    assert share_interval(10, 10) == pytest.approx((0.7225, 1), abs=1e-4)


def test_the_luck_of_training_is_not_taken_for_a_difference():
    random = np.random.default_rng(0)

    def system(shift=0.0):
        return shift + random.normal(0, 1, (3, 1)) + random.normal(0, 1, (3, 200))

    def p_value(first, second):
        return difference_over_seeds(first, second, seed_variance([first.mean(1), second.mean(1)]), 400).p_value

    assert sum(p_value(system(), system()) < 0.05 for _ in range(200)) < 18
    assert p_value(system(8), system()) < 0.05
    assert p_value(np.full((1, 3), 9), np.zeros((1, 3))) == 0.25  # three rows prove little, however they agree


def test_names_are_exchanged_as_whole_words_everywhere():
    swapped = NameSwap.of(CHAT).applied(CHAT)
    assert swapped.text == "Bo: Ann Lee, is Bob there?\nAnn Lee: No, Bo. Anna is.\nCy: Hi Ann Lee's friend"
    radio = Record(0, turns=(("NEAL CONAN, HOST", "Hi, Jo."), ("JO SMITH", "Thanks, Neal.")))
    assert NameSwap.of(radio).applied(radio).turns == (
        ("JO SMITH", "Hi, Neal Conan."),
        ("NEAL CONAN, HOST", "Thanks, Jo Smith."),
    )
    assert NameSwap.of(Record(0, "A: A cat!\nB: Where?")) is None  # the article would be exchanged too
    assert NameSwap.of(Record(0, "It rained.")) is None


@pytest.mark.parametrize(
    ("summary", "swapped", "followed"),
    [
        ("Ann asks Bo.", "Bo asks Ann Lee.", True),
        ("Ann asks Bo.", "Ann asks Bo.", False),
        ("Ann and Bo talk. Bo says no.", "Ann and Bo talk. Ann says no.", True),
        ("Ann and Bo talk.", "Ann and Bo talk.", None),
        ("Cy greets Bob.", "Ann asks.", None),
    ],
)
def test_a_summary_follows_the_exchange_if_its_first_subject_does(summary, swapped, followed):
    assert NameSwap.of(CHAT).is_followed(summary, swapped) is followed
