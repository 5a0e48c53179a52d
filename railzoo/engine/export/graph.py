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
import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import nn

from railzoo.core.card import CARD_KEY, Card, StripPlan
from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.models.wrappers import FromPixels
from railzoo.runtime.engines import INPUT_NAME


@contextmanager
def _silence() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def trace(network: nn.Module, plan: StripPlan) -> bytes:
    """For one tile, with normalisation and box decoding inside."""
    tile = np.zeros((1, plan.channels, plan.tile_length, plan.tile_width), np.uint8)
    return to_onnx(network, FromPixels(network), tile, [INPUT_NAME], ["boxes", "scores"])


@_silence()
def to_onnx(
    network: nn.Module,
    module: nn.Module,
    example: Array,
    inputs: list[str],
    outputs: list[str],
    free: dict[int, Any] | None = None,
) -> bytes:
    """`module` is `network`, or wraps it. `free` holds the input's axes whose size may vary."""
    if reason := getattr(network, "no_export", ""):
        raise InputError(
            f"{type(network).__name__} does not export: {reason}. Give its run to "
            "`railzoo inspect` as --model."
        )
    try:
        program = torch.onnx.export(
            module.eval(),
            (torch.from_numpy(example),),
            input_names=inputs,
            output_names=outputs,
            dynamic_shapes=(free,) if free else None,
            verbose=False,
        )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"This network does not export ({cause}). Use its checkpoint.") from error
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


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, name: str, examples: Sequence[Array]) -> None:
        self._feeds = ({name: example} for example in examples)

    def get_next(self) -> Any:
        return next(self._feeds, None)


@_silence()
def quantise(graph: bytes, examples: Sequence[Array]) -> bytes:
    """Convolutions in INT8, with ranges taken from `examples` of its input."""
    model = onnx.load_from_string(graph)
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(graph)
        quantization.quantize_static(
            source,
            target,
            _Feeds(model.graph.input[0].name, examples),
            per_channel=True,
            reduce_range=True,  # 7-bit weights: with 8, CPUs without VNNI overflow
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=["Conv", "Relu"],
            nodes_to_exclude=_fragile_nodes(model),
            extra_options={"OpTypesToExcludeOutputQuantization": ["Conv"], "QuantizeBias": False},
        )
        return target.read_bytes()


def _fragile_nodes(model: onnx.ModelProto) -> list[str]:
    """All of a backbone with depthwise layers, whose channels' ranges differ too much for INT8."""
    nodes = list(model.graph.node)
    convs = [
        n for n, node in enumerate(nodes) if node.op_type == "Conv" and "backbone." in node.input[1]
    ]
    if any(a.name == "group" and a.i > 1 for n in convs for a in nodes[n].attribute):
        return [node.name for node in nodes[: convs[-1] + 1]]
    return []


def with_card(graph: bytes, card: Card) -> bytes:
    model = onnx.load_from_string(graph)
    onnx.helper.set_model_props(model, {CARD_KEY: json.dumps(msgspec.to_builtins(card))})
    return bytes(model.SerializeToString())
