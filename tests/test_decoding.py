"""The CRF's arithmetic, against pytorch-crf and against enumeration."""

from itertools import product

import numpy as np
import pytest
import torch
from torchcrf import CRF

from xylograph.data.examples import Span
from xylograph.labelling import decoding
from xylograph.labelling.models.crf_layer import CrfLayer
from xylograph.labelling.models.neural import filled_from_neighbours
from xylograph.labelling.tags import TagSet

TAGS = [TagSet("ner", ["a", "b"]), TagSet("pos", ["a", "b"]), TagSet("punctuate", ["，", "。"])]
LENGTHS = [9, 1, 4, 9, 2]


@pytest.fixture(params=TAGS, ids=lambda tags: tags.task)
def chain(request):
    tags = request.param
    torch.manual_seed(0)
    ours, oracle = CrfLayer(tags.allowed), CRF(len(tags), batch_first=True)
    with torch.no_grad():
        ours.transitions.normal_()
        oracle.transitions.copy_(ours.transitions.masked_fill(~ours.allowed, -1e4))
        oracle.start_transitions.zero_()
        oracle.end_transitions.zero_()
    emissions = (3 * torch.randn(len(LENGTHS), 9, len(tags))).requires_grad_()
    return tags, ours, oracle, emissions, torch.arange(9) < torch.tensor(LENGTHS)[:, None]


def test_loss_and_gradients_are_the_oracles(chain):
    tags, ours, oracle, emissions, mask = chain
    spans = [Span(0, 1, tags.labels[1]), Span(1, 5, tags.labels[0]), Span(5, 9, tags.labels[1])]
    gold = torch.from_numpy(tags.encode(spans, 9)).long().expand(len(LENGTHS), -1)
    mine, theirs = ours(emissions, gold, mask), -oracle(emissions, gold, mask)
    torch.testing.assert_close(mine, theirs, atol=1e-3, rtol=1e-5)
    torch.testing.assert_close(
        torch.autograd.grad(mine, [emissions, ours.transitions]),
        torch.autograd.grad(theirs, [emissions, oracle.transitions]),
        atol=1e-4,
        rtol=1e-4,
    )


def test_expectations_are_the_gradients_of_the_oracles_partition(chain):
    _, _, oracle, emissions, mask = chain
    partition = oracle._compute_normalizer(emissions.transpose(0, 1), mask.T).sum()
    by_unit, by_step = torch.autograd.grad(partition, [emissions, oracle.transitions])
    rows = [row[:length].detach().numpy() for row, length in zip(emissions, LENGTHS, strict=True)]
    marginals, steps = decoding.expectations(rows, oracle.transitions.detach().numpy())
    np.testing.assert_allclose(np.concatenate(marginals), by_unit[mask], atol=1e-4)
    np.testing.assert_allclose(steps, by_step, atol=1e-3)


def test_the_best_path_is_the_oracles_and_is_possible(chain):
    tags, _, oracle, emissions, mask = chain
    rows = [row[:length].detach().numpy() for row, length in zip(emissions, LENGTHS, strict=True)]
    paths = decoding.best_paths(rows, oracle.transitions.detach().numpy(), np.zeros(len(tags)))
    assert [path.tags.tolist() for path in paths] == oracle.decode(emissions, mask)
    assert all(tags.allowed[path.tags[:-1], path.tags[1:]].all() for path in paths)
    assert not tags.allowed[rows[0].argmax(1)[:-1], rows[0].argmax(1)[1:]].all()


def test_probabilities_are_those_of_all_sequences_counted():
    random = np.random.default_rng(0)
    rows, steps = [random.normal(size=(size, 3)) for size in (5, 2)], random.normal(size=(3, 3))
    total = 0
    for row, path in zip(rows, decoding.best_paths(rows, steps, np.zeros(3)), strict=True):
        every = np.array(list(product(range(3), repeat=len(row))))
        weights = np.exp(row[np.arange(len(row)), every].sum(1) + steps[every[:, :-1], every[:, 1:]].sum(1))
        total += np.log(weights.sum())
        for start, end in product(range(len(row)), repeat=2):
            if start <= end:
                agreeing = (every == path.tags)[:, start : end + 1].all(1)
                share = np.exp(path.alone[start] + path.after[start + 1 : end + 1].sum())
                assert share == pytest.approx(weights[agreeing].sum() / weights.sum(), rel=1e-4)
    assert decoding.log_partition(rows, steps) == pytest.approx(total, rel=1e-5)


def test_a_lost_character_is_the_weighted_mean_of_its_known_neighbours():
    vectors = torch.tensor([[100.0, 6, 12, 0, 0, 2, 3, 100], [7, 0, 0, 0, 0, 0, 0, 0]])[..., None]
    lost, mask = torch.zeros(2, 8, dtype=bool), torch.arange(8) < torch.tensor([[7], [1]])
    lost[0, 3:5] = lost[1, 0] = True
    filled = filled_from_neighbours(vectors, lost, mask)[..., 0]
    assert filled[0, 4] == pytest.approx((6 / 3 + 12 / 2 + 2 + 3 / 2) / (1 / 3 + 1 / 2 + 1 + 1 / 2))
    assert filled[1, 0] == 7
    assert torch.equal(filled[~lost], vectors[..., 0][~lost])


def test_the_best_sequence_through_each_tag_is_found():
    random = np.random.default_rng(0)
    rows, steps = [random.normal(size=(length, 3)) for length in (4, 1, 3)], random.normal(size=(3, 3))
    for row, found in zip(rows, decoding.best_through(rows, steps), strict=True):
        paths = np.array(list(product(range(3), repeat=len(row))))
        scores = row[np.arange(len(row)), paths].sum(1) + steps[paths[:, :-1], paths[:, 1:]].sum(1)
        expected = [[scores[column == tag].max() for tag in range(3)] for column in paths.T]
        np.testing.assert_allclose(found, expected - scores.max(), atol=1e-5)
