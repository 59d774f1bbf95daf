"""Documents to a checkpoint's tokens, and tokens back to text."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from ray_summ.errors import RowError
from ray_summ.models.generator import Source
from ray_summ.models.weights import weights_at
from ray_summ.records import Document, Span
from ray_summ.text.scripts import foreign_script
from ray_summ.text.words import count_words

# Outside every vocabulary, so that no text can spell them and no decoder can write them.
SAYS, SEP = -1, -2
PARTIAL_CHARACTER = "\ufffd"
Piece = tuple[int, int]  # a token, and the offset at which it ends


class Tokenization(NamedTuple):
    """What we need of one of transformers' tokenizers."""

    definition: str
    unknown: int | None
    special: tuple[int, ...]

    @classmethod
    def of(cls, tokenizer: Any) -> "Tokenization":
        return cls(tokenizer.backend_tokenizer.to_str(), tokenizer.unk_token_id, tuple(tokenizer.all_special_ids))


class Subwords:
    """A checkpoint's tokenizer, for which every input is plain text."""

    def __init__(
        self,
        tokenization: Tokenization,
        window: int,
        marks_turns: bool = False,
        prompt: str = "",
        joins_turns: bool = False,
    ) -> None:
        """`prompt` precedes every source, as T5's "summarize:" does.

        `joins_turns` puts a dialogue on one line: news models never saw a line break, and run its two sides together.
        """
        self.window, self.marks_turns, self.joins_turns = window, marks_turns, joins_turns
        self.backend = Tokenizer.from_str(tokenization.definition)
        self.backend.no_padding()
        self.backend.no_truncation()
        self.unknown, self.special = tokenization.unknown, frozenset(tokenization.special)
        bare = self._plain_encoding("a").ids
        framed = self.backend.encode("a").ids
        start = framed.index(bare[0])
        self.prefix, self.suffix = framed[:start], framed[start + len(bare) :]
        self.prompt = self._plain_encoding(prompt.strip()).ids if prompt else []
        self._anchor = bare
        self._spellings: dict[int, str] = {}

    def read(self, document: Document, weights: Sequence[Span] | None = None) -> Source:
        before = self.prefix + self.prompt
        room = self.window - len(before) - len(self.suffix)
        pieces: list[Piece] = []
        speakers: list[int] = []
        for part, speaker in self._parts(document, room + 1):
            pieces += part
            speakers += [speaker] * len(part)
            if len(pieces) > room:
                break
        length = len(document.text.rstrip())
        read = length if len(pieces) <= room else min(pieces[room - 1][1], length)
        tokens = [token for token, _ in pieces[:room]]
        self._require_known_script(document.text[:read], tokens)
        speakers = [0] * len(before) + speakers[:room] + [0] * len(self.suffix)
        at_tokens = None
        if weights:
            # Heads rest on the frame's tokens when they have nothing to read, so those keep the highest weight.
            inner = weights_at((end - 1 for _, end in pieces[:room]), weights)
            at_tokens = [max(inner)] * len(before) + inner + [max(inner)] * len(self.suffix)
        return Source(before + tokens + self.suffix, read / length, self.spell, speakers, at_tokens)

    def opening(self, text: str) -> list[int]:
        """A model trained here writes a space first, and a stock one does not."""
        tokens = self.tokens(" " * self.marks_turns + text, self.window)
        return [] if self.unknown in tokens else tokens

    def words_written(self, target: Sequence[int]) -> list[int]:
        """Before each token, as the search counts them."""
        spellings = (self.spell(tuple(target[:at]), token) for at, token in enumerate(target[:-1]))
        return list(map(count_words, accumulate(spellings, initial="")))

    def target(self, text: str, limit: int) -> list[int]:
        room = limit - len(self.prefix) - len(self.suffix)
        return self.prefix + self.tokens(" " + " ".join(text.split()), room) + self.suffix

    def tokens(self, text: str, limit: int) -> list[int]:
        return [token for token, _ in self._pieces(text, limit)]

    def spell(self, before: tuple[int, ...], token: int) -> str:
        spelling = self._spelling(token)
        if PARTIAL_CHARACTER not in spelling:
            return spelling
        # A character of several bytes appears with the token that completes it.
        start = len(before)
        while start and PARTIAL_CHARACTER in self._spelling(before[start - 1]):
            start -= 1
        run = list(before[start:])
        old, new = (self._decode(tokens).replace(PARTIAL_CHARACTER, "") for tokens in (run, [*run, token]))
        return new[len(old) :]

    def _spelling(self, token: int) -> str:
        if token not in self._spellings:
            self._spellings[token] = "" if token in self.special else self._decode([token]).replace("<n>", " ")
        return self._spellings[token]

    def _decode(self, tokens: list[int]) -> str:
        # Decoders drop the space before the first word, so another word goes first.
        return self.backend.decode(self._anchor + tokens)[len(self.backend.decode(self._anchor)) :]

    def _parts(self, document: Document, limit: int) -> Iterator[tuple[list[Piece], int]]:
        """`Ann [SAYS] Lunch? [SEP] Bo [SAYS] Yes`, a turn at a time, with speakers numbered as they appear."""
        if not (self.marks_turns and document.turns):
            text = (
                document.text.replace("\r", " ").replace("\n", " ")
                if self.joins_turns and document.turns
                else document.text
            )
            yield self._pieces(text, limit), 0
            return
        numbers: dict[str, int] = {}
        for index, turn in enumerate(document.turns):
            # With a space before it, here and in a target, a name is the same tokens wherever it stands.
            name = [*self.tokens(" " + turn.speaker, limit), SAYS] if turn.speaker else []
            pieces = [(token, turn.start) for token in name]
            if turn.text:
                pieces += [(token, turn.start + end - 1) for token, end in self._pieces(" " + turn.text, limit)]
            if index + 1 < len(document.turns):
                pieces.append((SEP, turn.end))
            yield pieces, numbers.setdefault(turn.speaker, len(numbers) + 1) if turn.speaker else 0

    def _pieces(self, text: str, limit: int) -> list[Piece]:
        """The first `limit` tokens, at a cost that does not depend on the rest of the text."""
        characters = 8 * limit + 256
        while True:
            encoding = self._plain_encoding(text[:characters])
            # Tokens near the cut may differ from those of the whole text.
            if characters >= len(text) or len(encoding) > limit + 32:
                break
            characters *= 4
        pieces: list[Piece] = []
        for token, (start, end) in zip(encoding.ids[:limit], encoding.offsets, strict=False):
            if token in self.special and token != self.unknown:
                # A SentencePiece vocabulary matches `</s>` as an ordinary piece.
                pieces += [(part, end) for letter in text[start:end] for part in self._plain_encoding(letter).ids]
            else:
                pieces.append((token, end))
        return pieces[:limit]

    def _plain_encoding(self, text: str) -> Any:
        if not self.backend.encode_special_tokens:  # set here because pickling forgets it
            self.backend.encode_special_tokens = True
        return self.backend.encode(text, add_special_tokens=False)

    def _require_known_script(self, text: str, tokens: list[int]) -> None:
        if not (script := foreign_script(text)):
            return
        # A vocabulary that knows a script has pieces of several of its letters.
        spellings = [self._spelling(token) for token in tokens if token not in (SAYS, SEP)]
        known = sum(sum(c.isalpha() and not c.isascii() for c in spelling) > 1 for spelling in spellings)
        if known < 0.1 * len(spellings):
            raise RowError.unknown_script(script)
