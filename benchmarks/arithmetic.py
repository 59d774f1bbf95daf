"""The multiplications and additions that `balanced` gets done on one core, beside the most that the core can do."""

import time
from argparse import Namespace

from decoding import fit_to_window
from processes import new_process
from table import Row, Section

from ray_summ.corpora import Corpus


def section(options: Namespace) -> Section:
    texts = fit_to_window(options.model, [r.text for r in Corpus.open(options.articles).records(options.documents)])
    with new_process() as process:
        reached, peak = process.submit(rates, options.model, texts).result()
    rows = [
        Row("ray-summ `balanced`, start to end", reached, reached / peak),
        Row("a product that stays in cache", peak, 1),
    ]
    return "Billions of int8 operations on one core", rows


def rates(model: str, texts: list[str]) -> tuple[float, float]:
    import numpy as np
    import torch
    from transformers import AutoConfig

    from ray_summ import Summarizer
    from ray_summ.decoding.int8.product_loops import multiply
    from ray_summ.decoding.int8.tile import COLUMNS, HEADER

    torch.set_num_threads(1)
    summarizer, config, counts = Summarizer.load(model, device="cpu"), AutoConfig.from_pretrained(model), []
    summarizer.summarize(texts[0])
    generator, width = summarizer._writer.generator, config.d_model
    encode, advance, sources = generator.encode, generator.advance, {}

    def counting_encode(source, words):
        state, tokens = encode(source, words), len(source.tokens)
        sources[id(state)] = tokens
        layers = config.encoder_layers * (4 * width + 2 * config.encoder_ffn_dim + 2 * tokens)
        counts.append(tokens * width * (layers + config.decoder_layers * 2 * width))
        return state

    def counting_advance(moves):
        for move in moves:
            layer = 6 * width + 2 * config.decoder_ffn_dim + 2 * (sources[id(move.state)] + move.state.position)
            counts.append(len(move.tokens) * width * (config.decoder_layers * layer + config.vocab_size))
        return advance(moves)

    generator.encode, generator.advance = counting_encode, counting_advance
    started = time.perf_counter()
    list(summarizer.summarize_many(texts))
    reached = 2 * sum(counts) / (time.perf_counter() - started)
    levels, panels = np.ones((60, 2048), np.uint8), torch.zeros(2, HEADER + 512, COLUMNS, dtype=torch.int32).numpy()
    scales, out, quickest = np.ones(60, np.float32), torch.empty(60, 2 * COLUMNS).numpy(), 1.0
    for _ in range(20_000):
        started = time.perf_counter()
        multiply[False](levels, scales, panels, out)
        quickest = min(quickest, time.perf_counter() - started)
    return reached / 1e9, 2 * levels.size * 2 * COLUMNS / quickest / 1e9
