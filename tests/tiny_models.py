"""Small BART and PEGASUS checkpoints with random weights, saved as transformers saves them."""

import json

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from ray_summ.training.splits import SAMPLES

WINDOW = 160


def sample_rows(corpus="chats", split="train"):
    return [json.loads(line) for line in (SAMPLES / corpus / f"{split}.jsonl").read_text().splitlines()]


def _trained(model, pre_tokenizer, trainer):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizer
    texts = [f"{row['dialogue']} {row['summary']} </s> <mask> [SEP] <n>" for row in sample_rows()]
    tokenizer.train_from_iterator(texts, trainer)
    return json.loads(tokenizer.to_str())["model"]


def bart_tokenizer():
    trainer = trainers.BpeTrainer(
        vocab_size=900,
        special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    model = _trained(models.BPE(), pre_tokenizers.ByteLevel(add_prefix_space=False), trainer)
    return transformers.BartTokenizer(vocab=model["vocab"], merges=[tuple(merge) for merge in model["merges"]])


def pegasus_tokenizer():
    text = " ".join(f"{row['dialogue']} {row['summary']}" for row in sample_rows())
    words = sorted({word for word in text.split() if word.isalpha() and text.count(f" {word} ") > 2})
    special = ["<pad>", "</s>", "<mask_1>", "<mask_2>", *(f"<unk_{i}>" for i in range(2, 103)), "<unk>"]
    letters = sorted(set(text + "<>/[]_▁") - set(" \n"))
    pieces = [(piece, 0.0) for piece in [*special, "<n>"]]
    pieces += [(f"▁{word}", -5.0) for word in words] + [(letter, -9.0) for letter in letters]
    return transformers.PegasusTokenizer(vocab=pieces)


def save_tiny_model(folder, architecture, seed=0, spread=0.3, end_bias=0.0, width=32, encoder_heads=2, **generation):
    """A large `spread` makes the output depend on the input. `end_bias` makes summaries end."""
    tokenizer = bart_tokenizer() if architecture == "bart" else pegasus_tokenizer()
    config = {"bart": transformers.BartConfig, "pegasus": transformers.PegasusConfig}[architecture](
        vocab_size=len(tokenizer),
        d_model=width,
        encoder_layers=2,
        decoder_layers=2,
        encoder_attention_heads=encoder_heads,
        decoder_attention_heads=2,
        encoder_ffn_dim=2 * width,
        decoder_ffn_dim=2 * width,
        max_position_embeddings=WINDOW,
        scale_embedding=architecture == "pegasus" or seed % 2 == 1,
        activation_function="relu" if architecture == "pegasus" else "gelu",
        init_std=spread,
    )
    torch.manual_seed(seed)
    network = transformers.AutoModelForSeq2SeqLM.from_config(config)
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if parameter.ndim == 1:  # as initialised, biases and norms would hide a mistake in their use
                parameter += 0.3 * spread * torch.randn_like(parameter)
            elif "shared" in name and architecture == "pegasus":
                parameter *= 0.4
        network.final_logits_bias[0, tokenizer.eos_token_id] = end_bias
    network.generation_config.update(**{"max_length": 24, "num_beams": 3} | generation)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_tiny_selector(folder, reads_pairs, spread=0.4):
    tokenizer = bart_tokenizer()
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.BertConfig(vocab_size=len(tokenizer), num_labels=1, initializer_range=spread, **sizes)
    torch.manual_seed(0)
    (transformers.BertForSequenceClassification if reads_pairs else transformers.BertModel)(config).save_pretrained(
        folder
    )
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_other_architecture(folder, architecture):
    tokenizer = bart_tokenizer()
    shared = {"vocab_size": len(tokenizer), "d_model": 32, "pad_token_id": 1, "eos_token_id": 2}
    if architecture == "mbart":
        sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 32}
        both = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
        config = transformers.MBartConfig(**shared, **both, init_std=0.3, max_position_embeddings=WINDOW)
    else:
        kind = transformers.T5Config if architecture == "t5" else transformers.MT5Config
        config = kind(**shared, d_kv=8, d_ff=32, num_layers=2, num_heads=2, initializer_factor=3.0)
        tokenizer.model_max_length = WINDOW
    torch.manual_seed(0)
    network = transformers.AutoModelForSeq2SeqLM.from_config(config)
    network.generation_config.update(max_length=16, num_beams=3, decoder_start_token_id=1)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
