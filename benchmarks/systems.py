"""The systems that are timed. Each is made in a process of its own, and maps texts to summaries."""

from collections.abc import Callable
from pathlib import Path

Summarize = Callable[[list[str]], list[str]]


def ours(model: str, threads: int, preset: str, alone: bool = False, device: str = "cpu") -> Summarize:
    import torch

    from ray_summ import Summarizer

    torch.set_num_threads(threads)
    summarizer = Summarizer.load(model, preset=preset, device=device)
    if alone:
        return lambda texts: [summarizer.summarize(text).text for text in texts]
    return lambda texts: [summary.text for summary in summarizer.summarize_many(texts)]


def generate(model: str, batch_size: int, device: str) -> Summarize:
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    torch.set_num_threads(1)
    tokenizer, dtype = AutoTokenizer.from_pretrained(model), torch.float32 if device == "cpu" else torch.bfloat16
    network = AutoModelForSeq2SeqLM.from_pretrained(model, dtype=dtype).to(device)

    def summarize(texts: list[str]) -> list[str]:
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        summaries = {}
        for start in range(0, len(order), batch_size):
            batch = order[start : start + batch_size]
            tokens = network.generate(
                **tokenizer([texts[i] for i in batch], padding=True, return_tensors="pt").to(device)
            )
            summaries.update(zip(batch, tokenizer.batch_decode(tokens, skip_special_tokens=True), strict=True))
        return [summaries[index] for index in range(len(texts))]

    return summarize


def ctranslate2(
    model: str, threads: int, converted: Path, batch_size: int, replicas: int, beams: int = 0, read: int = 0
) -> Summarize:
    """`beams` and `read`, the most tokens of a source, are the checkpoint's if 0."""
    from ctranslate2 import Translator
    from transformers import AutoTokenizer, GenerationConfig

    tokenizer, config = AutoTokenizer.from_pretrained(model), GenerationConfig.from_pretrained(model)
    translator = Translator(
        str(converted), compute_type="int8", inter_threads=replicas, intra_threads=threads // replicas
    )
    cut = {"truncation": True, "max_length": read} if read else {}
    forced = config.forced_bos_token_id
    prefix = [] if forced is None else tokenizer.convert_ids_to_tokens([forced])

    def summarize(texts: list[str]) -> list[str]:
        results = translator.translate_batch(  # sorts the texts by length
            [tokenizer.convert_ids_to_tokens(tokens) for tokens in tokenizer(texts, **cut).input_ids],
            target_prefix=[prefix] * len(texts) if prefix else None,
            max_batch_size=batch_size,
            beam_size=beams or config.num_beams,
            length_penalty=config.length_penalty,
            no_repeat_ngram_size=config.no_repeat_ngram_size or 0,
            # It counts neither the start token nor the end token.
            min_decoding_length=max(1, (config.min_length or 0) - 1),
            max_decoding_length=config.max_length - 2,
        )
        tokens = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
        return tokenizer.batch_decode(tokens, skip_special_tokens=True)

    return summarize


def convert_for_ctranslate2(model: str, converted: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(model).convert(str(converted), quantization="int8", force=True)
