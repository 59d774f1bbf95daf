from ray_summ.records import Record
from ray_summ.reports.sweep_results import Outcome, sweep_results
from ray_summ.reports.sweep_tables import findings, sweep_tables

TEST = [Record(number, references=("Ann pays the bill today",)) for number in range(30)]


def test_seeds_are_averaged_and_the_winner_is_chosen_on_validation_not_on_the_test():
    outcomes, summaries = {}, {}
    for placement, rouge, right in (("whole", 10, 28), ("none", 30, 2), ("auto", 20, 3)):
        for seed in (0, 1):
            settings, swaps = (
                {"model.placement": placement, "train.seed": seed},
                {"made": 4, "followed": 3, "ignored": 1},
            )
            outcomes[name := f"{placement}{seed}"] = Outcome("finished", settings, [], 1.0, rouge + seed, swaps)
            summaries[name] = {str(r.id): r.references[0] if r.id < right + seed else "No" for r in TEST}
    results = sweep_results(outcomes, ["model.placement"], summaries, TEST)
    whole, _, auto = (variant["scores"]["rouge1"] for variant in results["variants"])
    assert (results["winner"], round(whole["mean"]), round(whole["seed_deviation"], 2)) == ("none1", 95, 2.36)
    assert (whole["significant"], auto["significant"]) == (True, False)
    assert findings(results)[0].startswith("whole differs significantly from none: ROUGE-1 +86.67")
    assert [table.title for table in sweep_tables(results)][2:] == ["Spread across seeds", "Who did what"]
