"""Loading checkpoints with transformers, and reading their decoding settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.utils import logging

from ray_summ.errors import UserError, first_line
from ray_summ.models.folders import FoundModel, checkpoint_config, max_positions
from ray_summ.models.generator import SearchSettings

GENERATE_DEFAULT_TOKENS = 20
# Settings of `generate` that our search lacks, with the values at which they do nothing.
UNSUPPORTED_SETTINGS = {
    "do_sample": False,
    "repetition_penalty": 1.0,
    "encoder_no_repeat_ngram_size": 0,
    "num_beam_groups": 1,
    "bad_words_ids": [],
    "suppress_tokens": [],
    "begin_suppress_tokens": [],
}


def load_config(found: FoundModel) -> Any:
    with loading(found) as path:
        return AutoConfig.from_pretrained(path, trust_remote_code=False)


def load_tokenizer(found: FoundModel) -> tuple[Any, int]:
    """The tokenizer, and the model's window in tokens."""
    config = load_config(found)
    with loading(found) as path:
        tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=False)
    # With its files missing, transformers makes a tokenizer that has only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise UserError(f"{found.path} has no tokenizer files: save the tokenizer beside the weights.")
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise UserError(f"{found.path} has a tokenizer that gives no offsets: use a checkpoint with a tokenizer.json.")
    positions = getattr(config, "max_encoder_position_embeddings", None) or max_positions(checkpoint_config(found))
    return tokenizer, min(tokenizer.model_max_length, positions)


def load_network(found: FoundModel, dtype: torch.dtype = torch.float32) -> Any:
    config = load_config(found)
    with loading(found) as path:
        network, report = AutoModelForSeq2SeqLM.from_pretrained(
            path, config=config, dtype=dtype, output_loading_info=True, trust_remote_code=False
        )
    computed = ("final_logits_bias", "embed_positions.weight") if config.model_type == "pegasus" else "logits_bias"
    if missing := sorted(key for key in report["missing_keys"] if not key.endswith(computed)):
        raise UserError(f"{found.path} lacks weights such as {missing[0]}: give a whole encoder-decoder checkpoint.")
    return network


def search_settings(network: Any, special_tokens: frozenset[int], like_generate: bool) -> SearchSettings:
    """Where the checkpoint is silent, `like_generate` takes transformers' defaults in place of ours."""
    config = network.generation_config
    for name, neutral in UNSUPPORTED_SETTINGS.items():
        if like_generate and getattr(config, name, None) not in (None, neutral):
            raise UserError(f"The preset exact cannot follow this checkpoint's {name}: use the preset balanced.")
    end_token = config.eos_token_id[0] if isinstance(config.eos_token_id, list) else config.eos_token_id
    start_token = config.bos_token_id if config.decoder_start_token_id is None else config.decoder_start_token_id
    default_tokens = GENERATE_DEFAULT_TOKENS if like_generate else SearchSettings.max_tokens
    max_tokens = config.max_new_tokens or (config.max_length - 1 if config.max_length else default_tokens)
    beams = config.num_beams or 1
    opening_token = network.config.bos_token_id if network.config.model_type in ("bart", "led") else None
    unwritable = {token for token in special_tokens if token < network.config.vocab_size} - {end_token, opening_token}
    return SearchSettings(
        start_token=start_token,
        end_token=end_token,
        beams=beams,
        min_tokens=config.min_new_tokens + 1 if config.min_new_tokens else config.min_length or 0,
        max_tokens=min(max_tokens, max_positions(network.config.to_dict())),
        length_penalty=1.0 if config.length_penalty is None else config.length_penalty,
        early_stopping=True if beams == 1 else config.early_stopping or False,
        no_repeat_ngram=config.no_repeat_ngram_size or (0 if like_generate else SearchSettings.no_repeat_ngram),
        forced_tokens=() if config.forced_bos_token_id is None else (config.forced_bos_token_id,),
        forces_end_token=like_generate and config.forced_eos_token_id is not None,
        opening_token=None if like_generate else opening_token,
        unwritable_tokens=() if like_generate else tuple(sorted(unwritable)),
    )


@contextmanager
def quiet_transformers() -> Iterator[None]:
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def loading(found: FoundModel) -> Iterator[str]:
    try:
        with quiet_transformers():
            yield found.checkpoint
    except (OSError, ValueError, SafetensorError, UnpicklingError) as error:
        raise UserError(f"Cannot load the model {found.path}: {first_line(error)}") from error
