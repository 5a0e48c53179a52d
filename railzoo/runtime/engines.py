"""Run an exported graph on OpenVINO or ONNX Runtime. Each calling thread uses one core."""

import json
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

from railzoo.core.card import CARD_KEY, parse_card
from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.core.parallel import cores

Engine = Callable[[Sequence[Array]], list[tuple[Array, Array]]]  # tiles to boxes and scores
Graph = Callable[[Array], Sequence[Array]]  # one input to the outputs
INPUT_NAME = "tile"  # uint8, (1, 1, length, width)
ENGINES = ("openvino-bf16", "openvino-f32", "onnxruntime")
KEPT_SHAPES = 4


@cache
def _openvino() -> Any:
    import openvino

    return openvino.Core()


def read_card(graph: bytes, source: object) -> Any:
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


def choose_engine(passed: Sequence[str], wanted: str | None, source: object) -> str:
    """By default the fastest that passed the model's export check and that this CPU has."""
    usable = [name for name in passed if name in ENGINES and runs_here(name)]
    if not usable or wanted not in (None, *usable):
        raise InputError(f"{source}: here it runs on {usable}. Give one of those as --engine.")
    return wanted or usable[0]


def start_graph(name: str, graph: bytes, one_shape: bool = False) -> Graph:
    """With `one_shape` it is compiled anew whenever its input's shape changes, and runs faster."""
    if not runs_here(name):  # on a cluster, it was chosen on another machine
        raise InputError(f"This CPU cannot run {name}. Give another --engine.")
    if name == "onnxruntime":
        return _start_onnxruntime(graph)
    return _start_openvino(graph, name.removeprefix("openvino-"), one_shape)


def start_engine(name: str, graph: bytes) -> Engine:
    run = start_graph(name, graph)
    return lambda tiles: [(b[0], s[0]) for b, s in (run(tile[None, None]) for tile in tiles)]


def _start_openvino(graph: bytes, precision: str, one_shape: bool) -> Graph:
    config = {
        "INFERENCE_PRECISION_HINT": precision,
        "NUM_STREAMS": cores(),
        "INFERENCE_NUM_THREADS": cores(),
        "ENABLE_CPU_PINNING": False,
    }
    local, compiling = threading.local(), threading.Lock()

    @lru_cache(KEPT_SHAPES)
    def compiled(shape: tuple[int, ...] | None) -> Any:
        model = _openvino().read_model(graph)
        if shape:
            model.reshape(shape)
        return _openvino().compile_model(model, "CPU", config)

    def run(given: Array) -> Sequence[Array]:
        shape = given.shape if one_shape else None
        if getattr(local, "shape", ()) != shape:
            with compiling:
                local.request, local.shape = compiled(shape).create_infer_request(), shape
        return tuple(local.request.infer(given).to_tuple())

    if not one_shape:
        compiled(None)  # now, as part of starting up
    return run


def _start_onnxruntime(graph: bytes) -> Graph:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    return lambda given: session.run(None, {session.get_inputs()[0].name: given})
