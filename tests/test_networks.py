import pytest
import torch
import torch.nn.functional as F

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs.model_names import PRETRAINED
from subtype_shift.runs.recipes import SMALL, usual_recipe
from subtype_shift.training import winograd
from subtype_shift.training.augment import shifted
from subtype_shift.training.device import choose_device, training_dtype
from subtype_shift.training.models import network
from subtype_shift.training.small_models import SMALL_MODELS


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("size", winograd.MAP_SIZES)
def test_winograd_is_a_convolution_forwards_and_backwards(size):
    inputs = (
        torch.randn(3, 5, size, size, requires_grad=True),
        torch.randn(7, 5, 3, 3, requires_grad=True),
    )
    ours, direct = winograd.winograd_conv2d(*inputs), F.conv2d(*inputs, padding=1)
    upstream = torch.randn_like(direct)
    results = [(out, *torch.autograd.grad(out, inputs, upstream)) for out in (ours, direct)]
    torch.testing.assert_close(*results, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "name, dtype, vectors, sizes",
    [
        ("alexnet", torch.float32, "AVX2", {4, 8}),
        ("resnet18", torch.float32, "AVX2", {2, 4, 8}),
        ("resnet9", torch.float32, "AVX2", {4, 8}),
        ("resnet9", torch.float32, "AVX512", {4}),
        ("small_cnn", torch.float32, "AVX2", set()),  # too few channels
        ("resnet18", torch.bfloat16, "AVX512", {2}),  # the only model with 2 px maps
    ],
)
def test_winograd_gives_a_model_the_same_features(monkeypatch, name, dtype, vectors, sizes):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    tolerance = 1e-4 if dtype == torch.float32 else 3e-2
    model, images = network(name, 20), torch.randint(256, (8, 3, 32, 32), dtype=torch.uint8)
    for layer in model.modules():  # a residual branch that starts at zero would hide its errors
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.ones_(layer.weight)
    expected, convolve, used = model.eval().features(images), winograd.winograd_conv2d, set()
    monkeypatch.setattr(
        winograd, "winograd_conv2d", lambda x, weight: used.add(x.shape[-1]) or convolve(x, weight)
    )
    winograd.use_winograd(model, dtype)
    with torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16):
        error = model.features(images) - expected
    assert used == sizes and error.norm() < tolerance * expected.norm()


def test_every_model_has_a_recipe_and_resnet18_is_full_width():
    assert set(SMALL) == set(SMALL_MODELS)
    assert sum(p.numel() for p in network("resnet18", 20).parameters()) == 11_179_092


@pytest.mark.parametrize("name, width", [(PRETRAINED[0], 512), (PRETRAINED[1], 2048)])
def test_a_backbone_takes_32_px_images(name, width):
    model = network(name, 20).eval()
    assert model.features(torch.zeros(1, 3, 32, 32, dtype=torch.uint8)).shape == (1, width)


def test_augmentation_is_every_reflected_crop_and_its_mirror_image():
    image = torch.arange(2 * 36, dtype=torch.uint8).view(2, 6, 6, 1)
    padded = F.pad(image[1].permute(2, 0, 1), (2,) * 4, mode="reflect")[0]
    crops = [padded[y : y + 6, x : x + 6] for y in range(5) for x in range(5)]
    for flip, expected in {False: crops, True: crops + [c.flip(1) for c in crops]}.items():
        batch = shifted(image[[1] * 1000], 2, flip)
        assert torch.equal(batch[:, 0].unique(dim=0), torch.stack(expected).unique(dim=0))


def test_an_absent_device_is_refused():
    with pytest.raises(SubtypeShiftError, match="'cuda:99' is not available"):
        choose_device("cuda:99")


@pytest.mark.parametrize(
    "major, dtype", [(6, torch.float32), (7, torch.float16), (9, torch.bfloat16)]
)
def test_precision_follows_the_gpu_generation(monkeypatch, major, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (major, 0))
    assert training_dtype(torch.device("cuda")) == dtype


@pytest.mark.parametrize("size", [32, 64, 224])
@pytest.mark.parametrize("name", SMALL_MODELS)
def test_a_network_takes_each_size_that_its_recipe_gives_it(name, size):
    recipe = usual_recipe(name, size)
    with torch.device("meta"):
        model = network(name, 5, size).eval()
        for epoch in (1, recipe.epochs):
            model.input_size = recipe.input_size(epoch)
            assert model(torch.zeros(2, 3, size, size)).shape == (2, 5)
