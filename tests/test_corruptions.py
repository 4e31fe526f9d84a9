import io
import subprocess
import sys
import zlib
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from PIL import Image
from pytest import approx
from scipy import stats
from torch.utils._python_dispatch import TorchDispatchMode

from posed_mps import MPS, PosedMps
from subtype_shift import CORRUPTIONS, corrupt
from subtype_shift.corruptions import engine, jpeg
from subtype_shift.corruptions.constants import CONSTANTS
from subtype_shift.errors import SubtypeShiftError

DETERMINISTIC = {
    "defocus_blur": 1,
    "zoom_blur": 1,
    "brightness": 1,
    "contrast": 1,
    "pixelate": 0,
    "jpeg_compression": 0,
}
SIZES = pytest.mark.parametrize("size", [32, 64, 224])


def noise(count, size=32):
    generator = torch.Generator().manual_seed(0)
    return torch.randint(256, (count, 3, size, size), dtype=torch.uint8, generator=generator)


def grey(level, count=100, size=32):
    return torch.full((count, 3, size, size), level, dtype=torch.uint8)


@pytest.mark.parametrize("name", CORRUPTIONS)
@SIZES
def test_an_image_does_not_depend_on_its_batch(name, size):
    images = noise(3, size)
    whole = corrupt(images, name, 5, seed=1, start=0)
    singly = torch.cat([corrupt(images[[i]], name, 5, seed=1, start=i) for i in range(3)])
    assert torch.equal(whole, singly) and torch.equal(images, noise(3, size))
    assert (whole.dtype, whole.shape) == (torch.uint8, images.shape)
    assert torch.equal(whole, corrupt(images, name, 5, seed=2, start=0)) == (name in DETERMINISTIC)


@pytest.mark.parametrize("name", sorted(set(CORRUPTIONS) - set(DETERMINISTIC)))
def test_without_start_each_image_has_draws_of_its_own(name):
    images = noise(1).repeat(4, 1, 1, 1)
    images[:, 0, 0, 0] = torch.arange(4)  # they differ in one value
    whole = corrupt(images, name, 5)
    assert torch.equal(whole, torch.cat([corrupt(image[None], name, 5) for image in images]))
    assert ((whole[1:] != whole[0]).float().mean((1, 2, 3)) > 0.05).all()


def test_with_start_the_draws_are_those_of_stored_sweeps():
    noisy = corrupt(grey(9, 300), "impulse_noise", 5, seed=3, start=7)
    assert zlib.crc32(noisy.numpy().tobytes()) == 2639253308


def test_every_operation_has_an_mps_kernel_and_none_is_float64():
    used = set()

    class Recording(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            result = operation(*args, **kwargs or {})
            assert getattr(result, "dtype", None) != torch.float64, operation
            used.add(operation.name().removeprefix("aten::"))
            return result

    with Recording():
        for name in CORRUPTIONS:
            for images in (noise(1), noise(1, 224)):
                corrupt(images, name, 5)
        jpeg.as_libjpeg(noise(1), 50)
    source = files("torchgen") / "packaged/ATen/native/native_functions.yaml"
    declared = {e["func"].partition("(")[0]: e for e in yaml.load(source.read_text(), yaml.CLoader)}

    def runs_on_mps(entry):
        backends = declared.get(entry.get("structured_delegate"), entry).get("dispatch", {})
        keys = {key.strip() for group in backends for key in group.split(",")}
        return not keys or "MPS" in keys or any(key.startswith("Composite") for key in keys)

    assert "gather" in used and [name for name in used if not runs_on_mps(declared[name])] == []


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_layouts_empty_batches_and_the_global_generator(name):
    images, state = noise(4), torch.get_rng_state()
    expected = corrupt(images, name, 3)
    assert torch.equal(corrupt(images.to(memory_format=torch.channels_last), name, 3), expected)
    assert corrupt(images[:0], name, 3).shape == (0, 3, 32, 32)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("size, deviation", [(32, 0.08), (64, 0.12), (224, 0.18)])
def test_each_size_has_its_own_constants(size, deviation):
    noisy = corrupt(grey(128, 8, size), "gaussian_noise", 3).float()
    assert noisy.std() == approx(255 * deviation, rel=0.015)
    assert abs(np.corrcoef(noisy[0].flatten(), noisy[1].flatten())[0, 1]) < 0.06


@pytest.mark.parametrize("level", [0, 10, 128, 250])
def test_shot_noise_is_poisson(level):
    counts = np.arange(200)
    outcomes = np.minimum(255 * counts // 50, 255)
    expected = np.bincount(outcomes, stats.poisson.pmf(counts, 50 * level / 255), 256)
    observed = np.bincount(corrupt(grey(level), "shot_noise", 5).flatten(), minlength=256)
    assert observed / observed.sum() == approx(expected, abs=0.003)


@pytest.mark.parametrize("severity", [1, 2, 3, 4, 5])
@SIZES
def test_pixelate_and_jpeg_are_pillows(size, severity):
    images = noise(2, size)
    ((cells,), (quality,)) = (
        CONSTANTS[name][size][severity - 1] for name in ("pixelate", "jpeg_compression")
    )
    picture = Image.fromarray(images[1].permute(1, 2, 0).numpy())
    picture.save(encoded := io.BytesIO(), "JPEG", quality=quality)
    box = picture.resize((cells,) * 2, Image.Resampling.BOX).resize(
        picture.size, Image.Resampling.BOX
    )
    for name, expected in {"pixelate": box, "jpeg_compression": Image.open(encoded)}.items():
        np.testing.assert_array_equal(corrupt(images, name, severity)[1].permute(1, 2, 0), expected)


@pytest.mark.parametrize("size", [32, 64, 224])
def test_a_gpus_jpeg_is_libjpegs(size):
    extremes = 255 * (noise(2, size) // 128)
    patches = extremes[..., :9, :9].repeat_interleave(size // 8, 2).repeat_interleave(size // 8, 3)
    images = torch.cat([noise(2, size), extremes, patches[..., 1 : size + 1, 1 : size + 1]])
    for (quality,) in CONSTANTS["jpeg_compression"][size]:
        assert torch.equal(jpeg.as_libjpeg(images, quality), jpeg.through_libjpeg(images, quality))


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_chunks_do_not_show_in_the_result(name, monkeypatch):
    whole = corrupt(noise(7), name, 4, start=3)
    monkeypatch.setattr(engine, "CPU_CHUNK_PIXELS", 4 * 32**2)
    assert torch.equal(corrupt(noise(7), name, 4, start=3), whole)


@pytest.mark.parametrize("name", CORRUPTIONS)
@pytest.mark.parametrize("size", [32, 224])
def test_the_branches_for_a_gpu_give_what_those_for_a_cpu_do(name, size):
    images = noise(2, size)
    with PosedMps():
        found = corrupt(images.to(MPS), name, 5, start=0).cpu()
    assert torch.equal(found, corrupt(images, name, 5, start=0))


@pytest.mark.parametrize(
    "arguments, named",
    [
        ((noise(1), "gausian_noise", 1), "'gausian_noise'. Did you mean 'gaussian_noise'"),
        ((noise(1), "fog", 0), "severity 0"),
        ((noise(1), "fog", 6), "severity 6"),
        ((noise(1), "fog", 2.5), "severity must be a whole number, not 2.5"),
        ((noise(1, 48), "fog", 1), "48 x 48"),
        ((noise(1).float(), "fog", 1), "float32"),
        ((noise(1).permute(0, 2, 3, 1), "fog", 1), "NHWC"),
        ((noise(1).numpy(), "fog", 1), "ndarray"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, named):
    with pytest.raises(SubtypeShiftError, match=named):
        corrupt(*arguments)


def test_another_process_gets_the_same_draws():
    code = (
        "import torch, subtype_shift; images = torch.full((1, 3, 32, 32), 9, dtype=torch.uint8);"
        "print(subtype_shift.corrupt(images, 'impulse_noise', 5).flatten().tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == str(corrupt(grey(9, 1), "impulse_noise", 5).flatten().tolist())


def originals(test_data, size):
    folder = test_data / "reference" / "corruptions"
    return folder, torch.from_numpy(np.load(folder / f"clean_{size}.npy")).permute(0, 3, 1, 2)


@SIZES
def test_deterministic_corruptions_against_the_originals(test_data, size):
    folder, clean = originals(test_data, size)
    with np.load(folder / "exact_outputs.npz") as stored:
        for name, allowed in DETERMINISTIC.items():
            for severity in range(1, 6):
                expected = stored[f"{size}/{name}/{severity}"].cumsum(axis=2, dtype=np.uint8)
                ours = corrupt(clean[: len(expected)], name, severity).permute(0, 2, 3, 1).numpy()
                assert np.abs(ours.astype(int) - expected).max() <= allowed, (name, severity)


def sharpness(images):
    return images.diff(dim=2).abs().mean() + images.diff(dim=3).abs().mean()


@pytest.mark.parametrize("name", CORRUPTIONS)
@SIZES
def test_statistics_against_the_originals(test_data, size, name):
    folder, clean = originals(test_data, size)
    table = pd.read_csv(folder / "statistics.csv").query("scale == @size and corruption == @name")
    assert len(table) == 5
    varies_by_image = name in ("motion_blur", "snow", "frost", "fog", "elastic_transform")
    draws = 10 if varies_by_image else 1 if name in DETERMINISTIC else 2
    for row in table.itertuples():
        measured = []
        for seed in range(draws):
            after = corrupt(clean, name, row.severity, seed).float()
            change = after - clean
            rmse = change.square().mean((1, 2, 3)).sqrt().mean()
            measured.append([rmse, change.mean(), sharpness(after) / sharpness(clean.float())])
        # Four standard errors of the two means together, and an allowance for truncation.
        chance = 4 * np.std(measured, axis=0, ddof=1) * np.sqrt(2 / draws) if varies_by_image else 0
        expected = np.array([row.rmse, row.mean_shift, row.gradient_ratio])
        allowed = chance + np.array(
            [0.1 + 0.01 * row.rmse, 0.1 + 0.005 * row.rmse, 0.01 * row.gradient_ratio]
        )
        assert (np.abs(np.mean(measured, axis=0) - expected) <= allowed).all(), row
