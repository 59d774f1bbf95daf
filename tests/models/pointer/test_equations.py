"""Each equation of Saito et al. against a case worked by hand, or written out a position at a time."""

import math

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from ray_summ.decoding.pointer_step import PointerStep
from ray_summ.decoding.products import float32_product
from ray_summ.models.generator import Move
from ray_summ.models.lengths import LengthEmbedding
from ray_summ.models.pointer.combined import CombinedModel
from ray_summ.models.pointer.generator import mix
from ray_summ.models.pointer.layers import Bidirectional
from ray_summ.models.pointer.selector import Fuse, match
from ray_summ.models.pointer.vocabulary import END, START, UNKNOWN
from ray_summ.records import Document
from tests.tiny_pointers import ROWS, VOCABULARY, tiny_examples, tiny_generator, tiny_selector

MODELS = {
    "selector": lambda: tiny_selector(False),
    "query selector": lambda: tiny_selector(True),
    "generator": tiny_generator,
    "coverage": lambda: tiny_generator(1.0),
    "combined": lambda: CombinedModel(tiny_selector(True), tiny_generator(), 0.0),
}


def test_match_by_hand():
    x, y = torch.tensor([[[math.log(3), 0.0]]]), torch.tensor([[[1.0, 0.0], [0.0, 1.0], [9.0, 9.0]]])
    assert_close(match(x, y, torch.tensor([[[True, True, False]]])), torch.tensor([[[0.75, 0.25]]]))
    assert_close(match(x, y, torch.zeros(1, 1, 3, dtype=torch.bool)), torch.zeros(1, 1, 2))


def test_fuse_by_hand():
    fuse = Fuse(1)  # z = [2, 3, 6, -1]
    fuse.gate_and_result.weight.data = torch.tensor([[0, 0, 0, -math.log(3)], [1, 1, 1, 1]])
    assert fuse(torch.tensor([2.0]), torch.tensor([3.0])).item() == pytest.approx(0.75 * 10 + 0.25 * 2)


def test_the_mixture_by_hand_and_where_probabilities_underflow():
    gate = torch.tensor(math.log(3))
    assert mix(gate, torch.tensor(0.2).log(), torch.tensor(0.6).log()).exp() == pytest.approx(0.75 * 0.2 + 0.25 * 0.6)
    assert mix(gate, torch.tensor(-500.0), torch.tensor(-1e9)) == pytest.approx(-500 + math.log(0.75))


def test_smooth_lengths_lie_between_their_neighbours_and_table_lengths_do_not():
    smooth, table = (LengthEmbedding(4, kind)(torch.tensor([20, 21, 22, -3, 0])) for kind in ("smooth", "table"))
    assert_close(smooth[1], (smooth[0] + smooth[2]) / 2)
    assert not torch.allclose(table[1], (table[0] + table[2]) / 2)
    assert torch.equal(table[3], table[4])


@pytest.mark.parametrize("cell", [nn.LSTM, nn.GRU])
def test_two_passes_are_torchs_bidirectional_layer(cell):
    ours, theirs = Bidirectional(cell, 3, 2), cell(3, 2, batch_first=True, bidirectional=True)
    reverse = {f"{name}_reverse": weight for name, weight in ours.backwards.state_dict().items()}
    theirs.load_state_dict(ours.forwards.state_dict() | reverse)
    vectors = torch.randn(1, 7, 3)
    assert_close(ours(vectors, torch.arange(7)[None] < 5)[:, :5], theirs(vectors[:, :5])[0])


@pytest.mark.parametrize("needs_query", [False, True])
def test_the_selector_a_word_at_a_time(needs_query):
    selector, example = tiny_selector(needs_query), tiny_examples()[0]

    def encode(layer, vectors):
        return layer(vectors[None], torch.ones(1, len(vectors), dtype=torch.bool))[0]

    def embed(words):
        return selector.words.learned[VOCABULARY.ids(words)]

    def attend(x, ys):
        return sum(share * y for share, y in zip(torch.stack([x @ y for y in ys]).softmax(0), ys, strict=True))

    length = selector.length(torch.tensor(5))
    u = encode(selector.source_encoder, torch.stack([torch.cat([e, length]) for e in embed(example["source"])]))
    if needs_query:
        q = encode(selector.query_encoder, embed(example["query"]))
        o = [selector.fuse_context(u_t, attend(u_t, q)) for u_t in u]
    else:
        o = [selector.fuse_context(u_t, attend(selector.document_attention.weight[0], u)) for u_t in u]
    v = torch.stack([selector.fuse_self(o_t, attend(o_t, o[:t] + o[t + 1 :])) for t, o_t in enumerate(o)])
    v = encode(selector.evidence_collection, v) if needs_query else v
    p = selector.score(selector.project(v).relu()).sigmoid()[:, 0]
    assert_close(torch.tensor([span.weight for span in selector.weigh(Document(ROWS[0][0]), ROWS[0][2], 5)]), p)
    loss = -sum((p_t if label else 1 - p_t).log() for p_t, label in zip(p, example["labels"], strict=True))
    assert_close(selector(selector.make_batch([example])), (loss, torch.tensor(len(p))))


def test_the_ablated_selector_ignores_the_length():
    def weights(selector):
        return [selector.weigh(Document(ROWS[0][0]), None, words) for words in (3, 30)]

    told, ablated = weights(tiny_selector(False)), weights(tiny_selector(False, length_embedding=0))
    assert told[0] != told[1]
    assert ablated[0] == ablated[1]


@pytest.mark.parametrize("coverage", [0.0, 0.5])
def test_the_generator_a_step_at_a_time(coverage):
    model, example = tiny_generator(coverage), tiny_examples()[0]
    source, target = example["source"], example["target"]
    batch, p = model.make_batch([example]), torch.rand(len(source)) + 0.01
    memory, state = model.encode(batch["source"], batch["source_mask"], None)
    v, paid, loss = memory.values[0], torch.zeros(len(source)), 0
    previous = [START, *VOCABULARY.ids(target)]
    for token, word, left in zip(previous, [*target, None], [5, 4, 3, 2, 1, 0, 0], strict=True):
        x = torch.cat([model.words.learned[token], model.countdown(torch.tensor(left))])
        s, state = model.decoder(x[None, None], state)
        terms = model.attend_source(v) + model.attend_state(s[0, 0])
        terms = terms + paid[:, None] * model.attend_coverage if coverage else terms
        a = (terms.tanh() @ model.attention_vector).softmax(0)
        a = a * p / (a * p).sum()
        read = torch.cat([s[0, 0], a @ v])
        gate, vocabulary = model.gate(torch.cat([read, x])).sigmoid()[0], model.output(model.project(read)).softmax(0)
        number = END if word is None else VOCABULARY.ids([word])[0]
        generated = 0 if number == UNKNOWN and word in source else vocabulary[number]
        copied = sum(share for share, there in zip(a, source, strict=True) if there == word)
        loss += coverage * torch.minimum(a, paid).sum() - (gate * generated + (1 - gate) * copied).log()
        paid = paid + a
    assert_close(model(batch | {"weights": p[None]}), (loss, torch.tensor(7)))


@pytest.mark.parametrize("coverage", [0.0, 1e-9])
def test_decoding_follows_the_training_pass(coverage):
    selector, model, example = tiny_selector(True), tiny_generator(coverage), tiny_examples()[0]
    combined = CombinedModel(selector, model, 0.0).eval()
    batch, document = combined.make_batch([example]), Document(ROWS[0][0])
    step = PointerStep(model, float32_product(), torch.device("cpu"))
    state, total = step.encode(step.read(document, selector.weigh(document, ROWS[0][2], 5)), 5), 0
    target = batch["target"][0].tolist()
    for at, (token, wanted) in enumerate(zip([START, *target], target, strict=False)):
        # The true beam changes rows at every step, beside one that strays.
        row, written = at % 2, example["words_written"][at]
        tokens = [token, 5] if row == 0 else [5, token]
        scores = step.advance([Move(state, tokens, [0, 0] if at == 0 else [1 - row] * 2, [written] * 2)])
        assert_close(scores.logsumexp(-1), torch.zeros(2), atol=1e-5, rtol=0)
        total -= scores[row, wanted]
    assert_close(total, combined(batch)[0])


@pytest.mark.parametrize("name", MODELS)
def test_padding_changes_no_loss_and_no_gradient(name):
    def outcome(batches):
        model = MODELS[name]()
        loss = sum(model(model.make_batch(batch))[0] for batch in batches)
        return loss, torch.autograd.grad(loss, [p for p in model.parameters() if p.requires_grad])

    examples = tiny_examples()
    assert_close(outcome([examples]), outcome([[example] for example in examples]))


def test_weights_of_zero_and_a_fully_masked_row_give_no_nan():
    model = tiny_generator()
    batch = model.make_batch(tiny_examples())
    assert_close(model(batch | {"weights": torch.zeros(batch["source"].shape)}), model(batch))
    batch["source_mask"][1] = False
    loss, _ = model(batch)
    assert all(gradient.isfinite().all() for gradient in (loss, *torch.autograd.grad(loss, list(model.parameters()))))


def test_the_third_stage_leaves_the_selector_alone_and_never_sees_the_labels():
    model = CombinedModel(tiny_selector(True, dropout=0.5), tiny_generator(), 0.0).train()
    examples = tiny_examples()
    loss, _ = model(model.make_batch(examples))
    loss.backward()
    assert all(parameter.grad is None for parameter in model.selector.parameters())
    flipped = [example | {"labels": [1 - label for label in example["labels"]]} for example in examples]
    assert torch.equal(model(model.make_batch(flipped))[0], loss)


def test_a_share_of_training_examples_gets_uniform_weights():
    model = CombinedModel(tiny_selector(True), tiny_generator(), uniform_share=1.0)
    batch = model.make_batch(tiny_examples())
    plain = model.generator(batch)[0]
    assert_close(model.train()(batch)[0], plain)
    assert not torch.isclose(model.eval()(batch)[0], plain, rtol=1e-6)


def test_sentence_weights_are_each_sentences_mean_and_features_ignore_padding():
    selector, examples = tiny_selector(True, word_features=True, sentence_weights=True), tiny_examples()
    batch = selector.make_batch(examples)
    own, split = selector.probabilities(batch)[0], examples[0]["sentence_starts"][1]
    means = [own[:split].mean()] * split + [own[split:].mean()] * (len(own) - split)
    torch.testing.assert_close(selector.weights(batch)[0], torch.stack(means))
    torch.testing.assert_close(selector.weights(batch)[1, :3], selector.weights(selector.make_batch(examples[1:2]))[0])
    assert batch["features"][1, :3, 6].tolist() == [0, 1, 0]  # "fell" is in the query
