"""The optimiser step: the large architectures, accumulation, compiling and resized crops."""

from functools import partial

import pytest
import torch
from torchvision.transforms.v2 import functional

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs.recipes import LARGE, run_spec, usual_recipe
from subtype_shift.study import Study
from subtype_shift.training import augment, device
from subtype_shift.training import step as steps
from subtype_shift.training.device import place
from subtype_shift.training.machine import Machine
from subtype_shift.training.models import forward_operations, network

# Parameters without the head, and billions of multiplications, as torchvision publishes them.
PUBLISHED = {
    "alexnet": (61_100_840 - 4_097_000, 0.71),
    "resnet18": (11_689_512 - 513_000, 1.81),
    "resnet50": (25_557_032 - 2_049_000, 4.09),
    "vit_b_16": (86_567_656 - 769_000, 17.56),
    "convnext_tiny": (28_589_128 - 769_000, 4.46),
}


def stepper(name, size, rate, machine=None):
    torch.manual_seed(0)
    model = place(network(name, 2, size), torch.device("cpu")).train()
    trainer = steps.Stepper(model, run_spec(name, size, "direct", {}), 2, machine or Machine())
    trainer.optimizer.param_groups[0]["lr"] = rate
    return trainer


def dark_and_light(count, size):
    labels = torch.arange(count) % 2
    noise = torch.randint(100, (count, 3, size, size), generator=torch.Generator().manual_seed(0))
    return (noise + 150 * labels[:, None, None, None]).to(torch.uint8), labels


@pytest.mark.parametrize("name", LARGE)
def test_a_large_model_is_the_published_one_and_a_step_improves_it(name):
    trainer = stepper(name, 224, usual_recipe(name, 224).learning_rate / 30)
    parameters, multiplications = PUBLISHED[name]
    assert sum(p.numel() for p in trainer.model.body.parameters()) == parameters
    assert forward_operations(trainer.spec) == pytest.approx(2e9 * multiplications, rel=0.05)
    trainer.model.eval() if name in ("alexnet", "convnext_tiny") else None  # no dropout
    first, second = (trainer.step(*dark_and_light(2, 224)) for _ in range(2))
    assert second < first


@pytest.mark.parametrize("name", ["test_vit", "mobilenetv3_small_050", "test_vit.r160_in1k"])
def test_a_timm_model_works_by_name_at_any_size(name):
    assert Study(models=[name]).specs[0].protocol == ("frozen" if "." in name else "direct")
    for size in (32, 224):
        assert network(name, 7, size).eval()(dark_and_light(2, size)[0]).shape == (2, 7)


@pytest.mark.parametrize(
    "name, size",
    [("regnety_016", 224), ("lambda_resnet26t", 224), ("eca_halonext26ts.c1_in1k", 256)],
)
def test_awkward_timm_models_are_counted_placed_and_run(name, size):
    """One cannot be built without values, one has 3-d convolutions, and one takes only 256 px."""
    assert forward_operations(Study(models=[name]).specs[0]) > 1e9
    model = place(network(name, 3), torch.device("cpu")).eval()
    assert model.own_size == size and model(dark_and_light(1, 32)[0]).shape == (1, 3)


@pytest.fixture
def in_float32(monkeypatch):
    monkeypatch.setattr(device, "training_dtype", lambda _: torch.float32)


def gradient(trainer):
    trainer.model.eval()  # BatchNorm's statistics are those of a pass, so they are set aside
    loss = trainer.step(*dark_and_light(11, 32))
    return [loss, *(parameter.grad for parameter in trainer.model.parameters())]


@pytest.mark.usefixtures("in_float32")
@pytest.mark.parametrize("micro_batch", [1, 3, 10])
def test_accumulation_gives_the_whole_batchs_gradient(micro_batch):
    split = stepper("small_cnn", 32, 0, Machine(micro_batch=micro_batch))
    torch.testing.assert_close(gradient(split), gradient(stepper("small_cnn", 32, 0)))


@pytest.mark.usefixtures("in_float32")
@pytest.mark.parametrize("fits", [4, 1])
def test_running_out_of_memory_halves_the_pass(fits):
    trainer = stepper("small_cnn", 32, 0)

    def small_card(images):
        if len(images) > fits:
            raise torch.OutOfMemoryError
        return trainer.model(images)

    trainer.forward = small_card
    if fits == 1:
        with pytest.raises(SubtypeShiftError, match="too little free memory"):
            gradient(trainer)
    else:
        torch.testing.assert_close(gradient(trainer), gradient(stepper("small_cnn", 32, 0)))
        assert trainer.micro_batch == 4


@pytest.mark.usefixtures("in_float32")
def test_a_compiled_model_is_one_graph_with_the_same_gradient(monkeypatch):
    # This backend traces like the usual one, and needs no C++ compiler.
    monkeypatch.setattr(
        torch, "compile", partial(torch.compile, backend="aot_eager", fullgraph=True)
    )
    compiled = stepper("small_cnn", 32, 0, Machine(compile=True))
    torch.testing.assert_close(gradient(compiled), gradient(stepper("small_cnn", 32, 0)))
    assert compiled.forward is not compiled.model


@pytest.mark.parametrize("resize", [augment.resized_one_by_one, augment.resized_at_once])
def test_resized_crops_are_torchvisions(resize):
    torch.manual_seed(0)
    images, boxes = (
        torch.randint(256, (12, 3, 40, 40)).byte(),
        augment.random_boxes(12, 40, 0.25, True),
    )
    for image, (left, top, width, height, mirror), ours in zip(
        images, boxes.tolist(), resize(images, boxes, 35), strict=True
    ):
        crop = functional.resized_crop(
            image.float(), top, left, height, width, [35, 35], antialias=False
        )
        torch.testing.assert_close(ours.float(), crop.flip(2) if mirror else crop, atol=1.5, rtol=0)


def test_random_boxes_stay_inside_and_span_their_range():
    torch.manual_seed(0)
    boxes = augment.random_boxes(5000, 256, 0.25, flip=True).float()
    area, ratio = boxes[:, 2] * boxes[:, 3] / 256**2, boxes[:, 2] / boxes[:, 3]
    assert boxes.min() == 0 and (boxes[:, :2] + boxes[:, 2:4]).max() == 256
    extremes = [area.min(), area.max(), ratio.min(), ratio.max(), boxes[:, 4].mean()]
    assert extremes == pytest.approx([0.25, 1, 3 / 4, 4 / 3, 0.5], abs=0.02)
