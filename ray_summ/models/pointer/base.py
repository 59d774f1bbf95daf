"""What the selector and the generator share: a shape, a vocabulary, and the way they are stored."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from ray_summ.errors import UserError, first_line
from ray_summ.models.folders import read_part, write_manifest
from ray_summ.models.lengths import LengthEncoding
from ray_summ.models.pointer.layers import WordEmbedding
from ray_summ.models.pointer.vocabulary import Vocabulary
from ray_summ.models.trainable import Trainable
from ray_summ.storage import Location

WEIGHTS, VOCABULARY = "weights.safetensors", "vocabulary.json"


@dataclass(frozen=True)
class Shape:
    embedding: int
    hidden: int  # the paper's d
    length_embedding: int  # 0 for a model that is not told the length
    length_encoding: LengthEncoding
    dropout: float
    window: int  # in tokens


class RecurrentModel(Trainable):
    kind: ClassVar[str]
    shape_type: ClassVar[type[Shape]]

    def __init__(self, shape: Shape, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.shape, self.vocabulary = shape, vocabulary
        self.words = WordEmbedding(len(vocabulary), shape.embedding)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # Cloned because cuDNN keeps a recurrent layer's weights in one block, which safetensors refuses.
        save_file({name: tensor.clone() for name, tensor in self.state_dict().items()}, folder / WEIGHTS)
        Location.of(folder / VOCABULARY).write_json(self.vocabulary.words)
        write_manifest(folder, self.kind, shape=asdict(self.shape))

    @classmethod
    def load(cls, path: str, **changes: Any) -> Self:
        """`changes` replace settings of its shape that no weight depends on."""
        folder, manifest = read_part(path, cls.kind)
        try:
            model = cls(
                cls.shape_type(**manifest["shape"] | changes), Vocabulary(Location.of(folder / VOCABULARY).read_json())
            )
            model.load_state_dict(load_file(folder / WEIGHTS))
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise UserError(f"Cannot load the model {path}: {first_line(error)}") from error
        return model.eval()
