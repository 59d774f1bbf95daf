"""What the query, the speaker and the choice from long documents do for a model.

python benchmarks/steering.py STUDY CORPUS [--skip N] [--rows N] [--model M] [--selector S]
"""

import argparse
import gzip
import json
import random
import time
from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import fmean

from ray_summ import Controls, Summarizer, Summary
from ray_summ.corpora import Corpus
from ray_summ.evaluation import score_summaries
from ray_summ.models import DEFAULT_MODEL
from ray_summ.records import Document, Record
from ray_summ.reports.score_table import aligned, difference_rows, score_rows
from ray_summ.text.documents import make_document
from ray_summ.text.names import Names, speakers_of
from ray_summ.text.sentences import sentence_spans
from ray_summ.text.words import count_words

# A fact, a query that asks for it, and what shows that the summary has it. All are invented.
FACTS = [
    ("The lighthouse at Port Averly was repainted by Ingrid Solheim.", "Who repainted the lighthouse?", "Solheim"),
    ("The Brennmoor library will reopen on 14 October.", "When does the Brennmoor library reopen?", "14"),
    ("Repairs to the Tarn footbridge cost 86,000 euros.", "How much did the footbridge repairs cost?", "86,000"),
    ("The orchestra's new conductor comes from Tallinn.", "Where is the orchestra's conductor from?", "Tallinn"),
    ("Beekeepers in Ossery blamed the poor harvest on wasps.", "Why was the honey harvest poor?", "wasps"),
    ("The museum named its dinosaur skeleton Marigold.", "What is the dinosaur skeleton called?", "Marigold"),
    ("A total of 312 runners finished the Kelder marathon.", "How many finished the marathon?", "312"),
    ("The ferry to Hallin Island is powered by hydrogen.", "What fuel does the island ferry use?", "hydrogen"),
    ("The chess final was won by a baker, Tomas Wrzesniak.", "Who won the chess final?", "Wrzesniak"),
    ("The observatory's telescope mirror was cast in Jena.", "Where was the telescope mirror made?", "Jena"),
]


def compare(records: Sequence[Record], systems: dict[str, Iterable[Summary]]) -> None:
    written = {name: list(summaries) for name, summaries in systems.items()}
    scores = {name: score_summaries(records, (s.text for s in summaries)) for name, summaries in written.items()}
    print(aligned(score_rows({name: found.to_dict() for name, found in scores.items()})))
    *others, last = scores
    for other in others:
        print(aligned(difference_rows(other, {last: scores[last].compare(scores[other])})))
    print("no_match:", sum(summary.finish_reason == "no_match" for summary in written[last]))


def within_window(summarizer: Summarizer, record: Record) -> Document:
    """What truncation would leave, a little short so that it fits for certain."""
    document = make_document(record)
    fraction = summarizer._writer.generator.read(document).read_fraction
    return document if fraction == 1 else make_document(document.text[: int(0.995 * fraction * len(document.text))])


def rows_of(options: argparse.Namespace, records: Iterable[Record] | None = None) -> list[Record]:
    return list(islice(records or Corpus.open(options.corpus).records(), options.skip, options.skip + options.rows))


def meeting_queries(path: str, skip: int, meetings: int) -> list[Record]:
    with gzip.open(path, "rt") if path.endswith(".gz") else open(path) as lines:
        return [
            Record(f"{number}-{at}", turns=turns, references=(asked["answer"],), query=asked["query"])
            for number, meeting in enumerate(map(json.loads, islice(lines, skip, skip + meetings)))
            for turns in [tuple((turn["speaker"], turn["content"]) for turn in meeting["meeting_transcripts"])]
            for at, asked in enumerate(meeting["specific_query_list"])
        ]


def with_and_without_query(summarizer: Summarizer, records: list[Record]) -> None:
    sources = list(dict.fromkeys(Record(0, r.text, r.turns) for r in records))
    plain = dict(zip(sources, summarizer.summarize_many(sources), strict=True))
    cut = {source: part for source in sources if (part := within_window(summarizer, source)) != make_document(source)}
    truncated = plain | dict(zip(cut, summarizer.summarize_many(cut.values()), strict=True))
    keys = [Record(0, r.text, r.turns) for r in records]
    asked = summarizer.summarize_each((record, Controls(query=record.query)) for record in records)
    compare(records, {"truncated": map(truncated.get, keys), "no query": map(plain.get, keys), "query": asked})


def qmsum(summarizer: Summarizer, options: argparse.Namespace) -> None:
    """QMSum's specific queries. --skip and --rows count meetings."""
    with_and_without_query(summarizer, meeting_queries(options.corpus, options.skip, options.rows))


def queries(summarizer: Summarizer, options: argparse.Namespace) -> None:
    """Any corpus with queries and answers."""
    with_and_without_query(summarizer, [record for record in rows_of(options) if record.references])


def planted(summarizer: Summarizer, options: argparse.Namespace) -> None:
    """Each fact at the start, middle and end of 50,000 words of the corpus."""
    text = " ".join(" ".join(record.text for record in rows_of(options)).split()[:50_000])
    starts = [start for start, _ in sentence_spans(text)]
    for place, at in (("start", starts[1]), ("middle", starts[len(starts) // 2]), ("end", starts[-1])):
        found, seconds = 0, []
        for fact, query, sign in FACTS:
            started = time.perf_counter()
            found += sign in summarizer.summarize(f"{text[:at]}{fact} {text[at:]}", query=query).text
            seconds.append(time.perf_counter() - started)
        print(f"{place} of {len(text.split()):,} words: {found} of {len(FACTS)}, in at most {max(seconds):.1f} s")


def speaker(summarizer: Summarizer, options: argparse.Namespace) -> None:
    """One speaker, drawn at random, of each dialogue that has three or more."""
    crowded = (r for r in Corpus.open(options.corpus).records() if len(speakers_of(make_document(r))) > 2)
    documents, draw = list(map(make_document, rows_of(options, crowded))), random.Random(0)
    people = [draw.choice(speakers_of(document)) for document in documents]
    for label, asked in (("no speaker", [None] * len(people)), ("--speaker", people)):
        named, shares = [], []
        summaries = summarizer.summarize_each(zip(documents, (Controls(speaker=name) for name in asked), strict=True))
        for document, person, summary in zip(documents, people, summaries, strict=True):
            named.append(any(name == person for name, _ in Names(speakers_of(document)).mentions(summary.text)))
            total = sum(span.weight for span in summary.evidence) or 1
            shares.append(sum(span.weight for span in summary.evidence if span.speaker == person) / total)
        print(f"{label}: named in {fmean(named):.0%} of {len(named)}; {fmean(shares):.0%} of the evidence is theirs")


def long(summarizer: Summarizer, options: argparse.Namespace) -> None:
    """The documents that exceed the window."""
    over = (r for r in Corpus.open(options.corpus).records() if within_window(summarizer, r).text != r.text)
    records = rows_of(options, over)
    truncated = summarizer.summarize_many(within_window(summarizer, record) for record in records)
    compare(records, {"truncated": truncated, "selected": summarizer.summarize_many(records)})


def joined(summarizer: Summarizer, options: argparse.Namespace) -> None:
    """200 words on each ten documents joined. It touches one that supplies half of one of its sentences."""
    texts = [record.text for record in rows_of(options)]
    for ten in (texts[start : start + 10] for start in range(0, len(texts) - 9, 10)):
        summary = summarizer.summarize(whole := "\n\n".join(ten), words=200)
        starts = [whole.index(text) for text in ten]
        touched = {sum(start <= span.start for start in starts) for span in summary.evidence if span.weight >= 0.5}
        print(f"{summary.words} words on {count_words(whole):,} touch {len(touched)} of 10")


def main() -> None:
    studies = {study.__name__: study for study in (qmsum, queries, planted, speaker, long, joined)}
    listing = "\n".join(f"{name}: {study.__doc__}" for name, study in studies.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("corpus")
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--selector")
    options = parser.parse_args()
    studies[options.study](Summarizer.load(options.model, selector=options.selector), options)


if __name__ == "__main__":
    main()
