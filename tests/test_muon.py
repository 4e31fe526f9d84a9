"""The Muon optimiser, and the fast recipe that uses it."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from subtype_shift.runs.recipes import run_spec, usual_recipe
from subtype_shift.training import muon
from subtype_shift.training.device import place
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import network
from subtype_shift.training.step import Stepper

RATE, DECAY = 0.1, 1e-2


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("shape", [(8, 72), (32, 27)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    values = torch.linspace(1, 0.1, min(shape))
    found = left.T @ muon.orthogonalised(left * values @ right, torch.float32) @ right.T
    torch.testing.assert_close(found, found.diag().diag(), atol=1e-4, rtol=0)
    assert found.diag().min() > 0.6 and found.diag().max() < 1.3


def test_a_gradient_of_zero_moves_nothing():
    assert not muon.orthogonalised(torch.zeros(3, 5), torch.float32).any()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_kernels_follow_pytorchs_muon_and_biases_follow_sgd(layout):
    layer = nn.Conv2d(4, 6, 3).to(memory_format=layout)
    start = layer.weight.detach().flatten(1).clone()
    matrix, bias = nn.Parameter(start.clone()), copy.deepcopy(layer.bias)
    ours = muon.Muon(layer.parameters(), DECAY, torch.float32)
    ours.param_groups[0]["lr"] = RATE
    decay = DECAY / muon.KERNEL_RATE / (1 - muon.MOMENTUM)
    theirs = [
        torch.optim.Muon(
            [matrix], RATE * muon.KERNEL_RATE, decay, muon.MOMENTUM, ns_steps=muon.ITERATIONS
        ),
        torch.optim.SGD([bias], RATE, muon.MOMENTUM, weight_decay=DECAY, nesterov=True),
    ]
    for _ in range(4):
        matrix.grad, bias.grad = torch.randn(6, 36), torch.randn(6)
        layer.weight.grad = matrix.grad.view(6, 4, 3, 3).clone(memory_format=layout)
        layer.bias.grad = bias.grad.clone()
        for optimizer in (ours, *theirs):
            optimizer.step()
    torch.testing.assert_close(layer.bias, bias)
    # PyTorch's works in bfloat16.
    assert (layer.weight.flatten(1) - matrix).norm() < 0.03 * (matrix - start).norm()


def test_a_gradient_scaler_unscales_for_it_and_skips_an_overflow():
    plain = nn.Conv2d(2, 3, 3)
    scaled, images = copy.deepcopy(plain), torch.randn(4, 2, 3, 3)
    for layer, factors in ((plain, [1]), (scaled, [torch.inf, 1])):
        optimizer = muon.Muon(layer.parameters(), DECAY, torch.float32)
        scaler = torch.GradScaler("cpu", enabled=layer is scaled)
        for factor in factors:
            optimizer.zero_grad()
            scaler.scale(factor * F.softplus(layer(images)).sum()).backward()
            scaler.step(optimizer)
            scaler.update()
    torch.testing.assert_close(scaled.state_dict(), plain.state_dict())


@pytest.mark.parametrize("size, shrunk", [(32, 24), (64, 48), (224, 168)])
def test_the_fast_recipe_learns_from_shrunk_images_at_each_size(size, shrunk):
    model = place(network("resnet9_fast", 2, size), torch.device("cpu")).train()
    model.input_size = usual_recipe("resnet9_fast", size).input_size(1)
    stepper = Stepper(model, run_spec("resnet9_fast", size, "direct", {}), 2, Machine())
    images, labels = torch.randint(256, (4, 3, size, size)), torch.arange(4) % 2
    first, second = (stepper.step(images, labels) for _ in range(2))
    assert model.input_size == shrunk and second < first
