"""The model `extract`: the selector's sentences, within the budget."""

from ray_summ.controls import Controls
from ray_summ.records import FinishReason, Summary
from ray_summ.selection.weighing import NoMatch, Weighed
from ray_summ.text.passages import Passage
from ray_summ.text.sentences import MAX_SENTENCE_CHARACTERS
from ray_summ.text.words import count_words, word_spans

USUAL_SENTENCES = 3
CHARACTERS_A_WORD = 7
LEAST_ANSWER_WEIGHT = 0.05  # a generator can ignore a weak passage, but here it would be shown
PASSAGES_TRIED = 20  # that do not fit, in search of one that does


def extract(weighed: Weighed, controls: Controls) -> Summary:
    limit = controls.word_limit
    wanted = None if controls.words else controls.sentences or USUAL_SENTENCES
    room = CHARACTERS_A_WORD * (limit or 0) + MAX_SENTENCE_CHARACTERS * (wanted or USUAL_SENTENCES)
    chosen: list[Passage] = []
    passed_over: list[Passage] = []
    words = 0
    for passage in weighed.best(room):
        is_answered = weighed.speaker and any(later.number == passage.number + 1 for later in chosen)
        if weighed.speaker and passage.speaker != weighed.speaker and not is_answered:
            continue
        if (
            chosen
            and weighed.on_topic
            and not weighed.speaker
            and weighed.weights[passage.number] < LEAST_ANSWER_WEIGHT
        ):
            break
        length = count_words(passage.attributed)
        if not limit or words + length <= limit:
            chosen.append(passage)
            words += length
        else:
            passed_over.append(passage)
        # A short sentence that is beside the point is no answer.
        lost_the_answer = passed_over and not chosen and weighed.on_topic and controls.query
        if len(chosen) == wanted or len(passed_over) == PASSAGES_TRIED or lost_the_answer:
            break
    reason: FinishReason = "length" if passed_over else "stop"
    text = "\n".join(" ".join(passage.attributed.split()) for passage in sorted(chosen))
    if not (chosen or passed_over):
        raise NoMatch
    if not chosen:
        chosen, reason = passed_over[:1], "cut"
        text = " ".join(chosen[0].attributed.split())
        text = text[: word_spans(text)[:limit][-1][1]]
    evidence = tuple(passage.span(weighed.weights[passage.number]) for passage in sorted(chosen))
    return Summary(text, count_words(text), reason, 1.0, evidence)
