"""Run an exported graph on OpenVINO or ONNX Runtime. Each calling thread uses one core."""

import json
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from railzoo.core.card import CARD_KEY, ModelCard, parse_card
from railzoo.core.detections import Array
from railzoo.core.errors import InputError

Engine = Callable[[Sequence[Array]], list[tuple[Array, Array]]]  # tiles to boxes and scores
INPUT_NAME = "tile"  # uint8, (1, 1, length, width)
ENGINES = ("openvino-bf16", "openvino-f32", "onnxruntime")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _openvino() -> Any:
    import openvino

    return openvino.Core()


def read_card(graph: bytes, source: object) -> ModelCard:
    try:
        stored = json.loads(
            _openvino().read_model(graph).get_rt_info(["framework", CARD_KEY]).astype(str)
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{source}: damaged, or not a model of `railzoo export`.") from error
    return parse_card(stored, source)


def runs_here(engine: str) -> bool:
    return engine != "openvino-bf16" or "BF16" in _openvino().get_property(
        "CPU", "OPTIMIZATION_CAPABILITIES"
    )


def start_engine(name: str, graph: bytes) -> Engine:
    if name == "onnxruntime":
        return _start_onnxruntime(graph)
    return _start_openvino(graph, name.removeprefix("openvino-"))


def _start_openvino(graph: bytes, precision: str) -> Engine:
    config = {
        "INFERENCE_PRECISION_HINT": precision,
        "NUM_STREAMS": cores(),
        "INFERENCE_NUM_THREADS": cores(),
        "ENABLE_CPU_PINNING": False,
    }
    compiled = _openvino().compile_model(_openvino().read_model(graph), "CPU", config)
    local = threading.local()

    def run(tiles: Sequence[Array]) -> list[tuple[Array, Array]]:
        if not hasattr(local, "request"):
            local.request = compiled.create_infer_request()
        outputs = (local.request.infer(tile[None, None]) for tile in tiles)
        return [(output[0][0], output[1][0]) for output in outputs]

    return run


def _start_onnxruntime(graph: bytes) -> Engine:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def run(tiles: Sequence[Array]) -> list[tuple[Array, Array]]:
        outputs = (session.run(None, {INPUT_NAME: tile[None, None]}) for tile in tiles)
        return [(boxes[0], scores[0]) for boxes, scores in outputs]

    return run
