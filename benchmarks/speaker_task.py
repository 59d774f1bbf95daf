"""Writes a corpus whose summaries need both word order and speaker identity.

python benchmarks/speaker_task.py FOLDER

Three people say random words. The summary repeats, in order, what the person who spoke first said.
"""

import argparse
import json
import random
from pathlib import Path

NAMES = ["Ann", "Bo", "Cy", "Dee", "Eli", "Flo"]
WORDS = [first + second for first in ("ba", "ko", "mi", "su", "te", "vo") for second in ("lan", "rek", "dop", "fiz")]


def dialogue(draw: random.Random) -> dict[str, str]:
    first, *others = draw.sample(NAMES, 3)
    speakers = [first, *draw.sample([first, *others, draw.choice(others)], 4)]
    words = iter(draw.sample(WORDS, 3 * len(speakers)))
    turns = [(speaker, " ".join(next(words) for _ in range(draw.randint(2, 3)))) for speaker in speakers]
    return {
        "dialogue": "\n".join(f"{speaker}: {said}" for speaker, said in turns),
        "summary": " ".join(said for speaker, said in turns if speaker == first),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, draw = parser.parse_args().folder, random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    for split, rows in (("train", 24_000), ("val", 200), ("test", 300)):
        (folder / f"{split}.jsonl").write_text("".join(json.dumps(dialogue(draw)) + "\n" for _ in range(rows)))


if __name__ == "__main__":
    main()
