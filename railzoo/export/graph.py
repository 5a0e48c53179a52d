"""A network as ONNX bytes, in float32 or INT8."""

import json
import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import msgspec
import onnx
import torch
from onnxruntime import quantization

from railzoo.core.card import CARD_KEY, ModelCard, StripPlan
from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.models import Detector
from railzoo.runtime.engines import INPUT_NAME


@contextmanager
def _silence() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


@_silence()
def trace(network: Detector, plan: StripPlan) -> bytes:
    """For one tile, with normalisation and box decoding inside."""
    tile = torch.zeros(1, 1, plan.tile_length, plan.tile_width, dtype=torch.uint8)
    try:
        program = torch.onnx.export(
            network,
            (tile,),
            input_names=[INPUT_NAME],
            output_names=["boxes", "scores"],
            verbose=False,
        )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(
            f"This network does not export ({error.__cause__ or error}). Use its checkpoint."
        ) from error
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        del part.metadata_props[:]  # stack traces, which name files on this machine
    return bytes(model.SerializeToString())


class _Tiles(quantization.CalibrationDataReader):
    def __init__(self, tiles: Sequence[Array]) -> None:
        self._feeds = ({INPUT_NAME: tile[None, None]} for tile in tiles)

    def get_next(self) -> Any:
        return next(self._feeds, None)


@_silence()
def quantise(graph: bytes, tiles: Sequence[Array]) -> bytes:
    """Convolutions in INT8, with ranges taken from `tiles`."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(graph)
        quantization.quantize_static(
            source,
            target,
            _Tiles(tiles),
            per_channel=True,
            reduce_range=True,  # 7-bit weights: with 8, CPUs without VNNI overflow
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=["Conv", "Relu"],
            nodes_to_exclude=_fragile_nodes(onnx.load_from_string(graph)),
            extra_options={"OpTypesToExcludeOutputQuantization": ["Conv"], "QuantizeBias": False},
        )
        return target.read_bytes()


def _fragile_nodes(model: onnx.ModelProto) -> list[str]:
    """All of a backbone with depthwise layers, whose channels' ranges differ too much for INT8."""
    nodes = list(model.graph.node)
    convs = [
        n
        for n, node in enumerate(nodes)
        if node.op_type == "Conv" and node.input[1].startswith("backbone.")
    ]
    if any(a.name == "group" and a.i > 1 for n in convs for a in nodes[n].attribute):
        return [node.name for node in nodes[: convs[-1] + 1]]
    return []


def with_card(graph: bytes, card: ModelCard) -> bytes:
    model = onnx.load_from_string(graph)
    onnx.helper.set_model_props(model, {CARD_KEY: json.dumps(msgspec.to_builtins(card))})
    return bytes(model.SerializeToString())
