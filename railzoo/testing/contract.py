"""The contract test."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest
import torch

import railzoo
from railzoo.core.errors import InputError
from railzoo.tasks.checkpoints import read_checkpoint
from railzoo.testing.tiny import write_tiny_set, write_tiny_trains


class RecipeContract:
    """Subclass it as `Test…`, and set `recipe`. `options` should make the network small."""

    recipe: str
    options: Mapping[str, Any] = {}
    bogies = False  # train on simulated bogies, not on rails

    @pytest.fixture(scope="class")
    @classmethod
    def data(cls, tmp_path_factory: pytest.TempPathFactory) -> Path:
        folder = tmp_path_factory.mktemp("data")
        if cls.bogies:
            return write_tiny_trains(folder)
        return write_tiny_set(folder, (("train", 4), ("val", 2), ("test", 2)))

    @pytest.fixture(scope="class")
    @classmethod
    def run(cls, data: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
        options = {"trainer.max_steps": 3, "data.batch_size": 2, **cls.options}
        return railzoo.fit(cls.recipe, data, tmp_path_factory.mktemp("run"), options)

    def test_it_reloads_without_trust_and_is_scored(self, run: Path) -> None:
        assert all(weight.isfinite().all() for weight in read_checkpoint(run).weights.values())
        scores, card = railzoo.validate(run), read_checkpoint(run).card
        assert scores["boxes"] > 0
        # The reloaded network must give every figure that it gave while it was trained.
        assert scores["threshold"] == card.threshold
        reloaded = {name: scores["figures"][name] for name in card.scores["val"]}
        assert reloaded == pytest.approx(card.scores["val"], abs=0.01)
        assert card.training["crops_seen"] > 0

    def test_its_outputs_have_the_agreed_shapes(self, run: Path) -> None:
        stored = read_checkpoint(run)
        network, classes = stored.network(), len(stored.card.classes)
        with torch.no_grad():
            if stored.card.task == "detection":
                boxes, scores = network(torch.rand(2, network.in_channels, 96, 80))
                assert boxes.shape == (2, scores.shape[1], 4)
                assert scores.shape[::2] == (2, classes)
                assert 0 <= scores.min() <= scores.max() <= 1
            elif stored.card.task == "segmentation":
                logits = network(torch.rand(2, 3, 64, 96))
                assert logits.shape == (2, 1 + classes, 64, 96)
            else:
                names, conditions = network(torch.rand(2, 6, 64, 64))
                assert (names.shape, conditions.shape) == ((2, 1 + classes), (2, 4))

    def test_it_exports_or_says_why_not_and_inspects(
        self, run: Path, data: Path, tmp_path: Path
    ) -> None:
        stored, model = read_checkpoint(run), tmp_path / "model.onnx"
        if any(stage.network().no_export for stage in stored.stages):
            with pytest.raises(InputError, match="does not export: "):
                railzoo.export_model(run, model)
            model = run
        else:
            railzoo.export_model(run, model)
        if stored.card.task == "detection":
            frames = data / ("val/frames" if self.bogies else "images/val")
            assert railzoo.inspect_rail(frames, model=model).frames == len(list(frames.iterdir()))
        else:
            assert railzoo.inspect_bogie(data / "train/pass.mp4", model=model).views > 1
