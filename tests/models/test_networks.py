import numpy as np
import pytest
import torch

import railzoo
from railzoo.core.boxes import iou
from railzoo.core.shipped import recipes
from railzoo.losses import default_loss
from railzoo.models import Detector, Segmenter
from railzoo.models.checkpoint import read_checkpoint
from railzoo.models.fast_rcnn import selective_search
from railzoo.models.heads import fit_anchors
from railzoo.models.wrappers import ArgmaxWrapper
from railzoo.testing.tiny import rail_picture
from tests.tiny import NARROW

DETECTORS = [name for name in recipes() if name.startswith("rail/")]


def narrow(name, num_classes=3, in_channels=None):
    prefix = "model.network."
    options = {k.removeprefix(prefix): v for k, v in NARROW[name].items() if k.startswith(prefix)}
    return railzoo.create_model(name, num_classes=num_classes, in_channels=in_channels, **options)


@pytest.mark.parametrize("name", railzoo.list_models())
def test_every_recipe_gives_a_network_for_grey_and_colour_of_any_size(name):
    for channels in (1, 3):
        network = narrow(name, 4, channels).eval()
        with torch.no_grad():
            outputs = network(torch.rand(2, channels, 67, 45))
        if isinstance(network, Detector):
            assert (outputs[0].shape[::2], outputs[1].shape[::2]) == ((2, 4), (2, 4))
            assert 0 <= outputs[1].min() <= outputs[1].max() <= 1
        elif isinstance(network, Segmenter):
            assert outputs.shape == (2, 4, 67, 45)
        else:
            assert [each.shape for each in outputs] == [(2, 4), (2, 4)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("name", DETECTORS)
def test_a_batch_of_clean_images_trains(name, dtype):
    network = narrow(name).to(dtype)
    clean = [{"boxes": torch.zeros(0, 4), "labels": torch.zeros(0, dtype=torch.int64)}] * 2
    outputs = network.training_outputs(torch.rand(2, 1, 96, 80, dtype=dtype), clean)
    total = sum(default_loss(network)(outputs, clean).values())
    total.backward()
    assert total > 0
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_pretrained_weights_are_the_shipped_ones():
    assert {"rail/fast", "bogie/fast", "bogie/fast-segmenter"} <= set(railzoo.list_models(True))
    for name, task in (("rail/fast", "detection"), ("bogie/fast-segmenter", "segmentation")):
        weights = railzoo.create_model(name, pretrained=True).state_dict()
        torch.testing.assert_close(
            dict(weights), read_checkpoint("shipped", task).stage(task).weights
        )
    with pytest.raises(railzoo.InputError, match="These have: rail/fast"):
        railzoo.create_model("rail/rcnn", pretrained=True)


def test_pretrained_weights_for_colour_see_a_grey_image_as_before():
    grey = torch.rand(1, 1, 64, 64)
    before, after = (railzoo.create_model("rail/fast", True, in_channels=n) for n in (1, 3))
    torch.testing.assert_close(after(grey.repeat(1, 3, 1, 1)), before(grey), atol=1e-3, rtol=1e-3)


def test_anchors_fit_the_boxes():
    anchors = fit_anchors([(10, 10), (20, 80)] * 50, 2)
    torch.testing.assert_close(anchors, torch.tensor([[10.0, 10], [20, 80]]), rtol=0.05, atol=0)


def parameters(name, num_classes):
    with torch.device("meta"):
        network = railzoo.create_model(name, num_classes=num_classes)
    return sum(weight.numel() for weight in network.parameters())


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("yolov3", 61.95e6),
        ("yolov4", 64.36e6),
        ("yolov5s", 7.2e6),
        ("yolov5m", 21.2e6),
        ("yolov5l", 46.5e6),
    ],
)
def test_sizes_are_the_published_ones(name, published):
    assert parameters(f"rail/{name}", 80) == pytest.approx(published, rel=0.02)


def test_the_papers_networks_have_their_sizes():
    assert 11e6 < parameters("rail/mobilenet-yolov4", 3) < 0.22 * parameters("rail/yolov4", 3)
    assert parameters("bogie/b-unet", 17) == pytest.approx(0.48e6, rel=0.02)


def test_the_fast_way_to_a_class_map_is_the_plain_one():
    network = narrow("bogie/fast-segmenter", 4).eval()
    torch.nn.init.normal_(network.named.weight, std=99)
    pictures = torch.randint(255, (1, 32, 64, 3), dtype=torch.uint8)
    (classes, confidence), (best, plain) = (
        ArgmaxWrapper(network)(pictures),
        network(pictures.permute(0, 3, 1, 2) / 255).softmax(1).max(1),
    )
    assert len(plain.unique()) > 1
    assert (classes == plain).all()
    torch.testing.assert_close(confidence, best)


def test_selective_search_proposes_a_mark_and_repeats_itself():
    image = rail_picture((64, 96), (10, 54))
    image[30:50, 22:40] = 45
    regions = selective_search(image, 200)
    assert iou(regions, np.array([[22, 30, 40, 50]])).max() > 0.7
    np.testing.assert_array_equal(regions, selective_search(image, 200))
