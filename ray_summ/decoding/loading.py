"""From a model's files to a `Writer`."""

import torch

from ray_summ.decoding.pointer_step import PointerStep
from ray_summ.decoding.presets import Preset
from ray_summ.decoding.products import cpu_product, dense_product
from ray_summ.decoding.writer import Writer
from ray_summ.errors import UserError, first_line
from ray_summ.models.folders import FoundModel, find_model
from ray_summ.models.hardware import best_device, keep_freed_memory
from ray_summ.models.pointer import combined
from ray_summ.models.pointer.generator import PointerGenerator
from ray_summ.models.pointer.selector import RecurrentSelector


def load_writer(found: FoundModel, preset: Preset, device: str | None, selector: str | None = None) -> Writer:
    if found.is_recurrent:
        # Its steps are many small operations, which leave a GPU waiting.
        writer = _load_pointer(found, preset, _find_device(device or "cpu"), selector)
    else:
        writer = _load_transformer(found, preset, _find_device(device))
    keep_freed_memory()
    return writer


def _load_pointer(found: FoundModel, preset: Preset, device: torch.device, selector_name: str | None) -> Writer:
    # In float32 under every preset: the model is small, and its time goes elsewhere.
    product = cpu_product(quantized=False) if device.type == "cpu" else dense_product(device, torch.float32)
    generator = PointerStep(PointerGenerator.load(found.path), product, device)
    if not selector_name and found.manifest and found.manifest["kind"] != combined.KIND:
        return Writer(generator, preset)
    with find_model(selector_name or found.path) as selector:
        return Writer(generator, preset, selector=RecurrentSelector.load(selector.path).to(device))


def _load_transformer(found: FoundModel, preset: Preset, device: torch.device) -> Writer:
    # These import transformers, which takes seconds that the pointer-generator need not wait.
    from ray_summ.decoding.kernels import choose_kernels
    from ray_summ.decoding.transformer_step import TransformerGenerator
    from ray_summ.models.checkpoints import search_settings
    from ray_summ.models.transformer import Transformer

    model = Transformer(found)
    special = frozenset(model.tokenizer.all_special_ids)
    settings = search_settings(model.network, special, like_generate=False)
    generate_settings = search_settings(model.network, special, like_generate=True) if preset.exact else None
    generator = TransformerGenerator(model, settings, choose_kernels(model.config, device, preset.exact))
    return Writer(generator, preset, generate_settings)


def _find_device(name: str | None) -> torch.device:
    if name is None:
        return best_device()
    try:
        device = torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"Cannot use the device {name!r} ({first_line(error)}): choose cpu or cuda.") from error
    if device.type not in ("cpu", "cuda"):
        raise UserError(f"Cannot use the device {name!r}: choose cpu or cuda.")
    return device
