"""Run an exported graph on OpenVINO or ONNX Runtime. Each calling thread uses one core."""

import json
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

from railzoo.core.card import CARD_KEY, parse_card
from railzoo.core.detections import Array
from railzoo.core.devices import CPU, on_device, parse_device, split_engine
from railzoo.core.errors import InputError
from railzoo.core.parallel import cores

Engine = Callable[[Sequence[Array]], list[tuple[Array, Array]]]  # tiles to boxes and scores
Graph = Callable[[Array], Sequence[Array]]  # one input to the outputs
INPUT_NAME = "tile"  # uint8, (1, 1, length, width)
ENGINES = ("openvino-bf16", "openvino-f32", "onnxruntime")
CUDA = "CUDAExecutionProvider"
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


def runs_here(name: str) -> bool:
    """Whether this machine can run an engine on the device that its name carries."""
    engine, device = split_engine(name)
    kind, index = parse_device(device)
    if kind == CPU:
        return engine != "openvino-bf16" or "BF16" in _openvino().get_property(
            "CPU", "OPTIMIZATION_CAPABILITIES"
        )
    if engine == "onnxruntime":
        import onnxruntime

        return kind == "cuda" and CUDA in onnxruntime.get_available_providers()
    present = map(parse_device, _openvino().available_devices)
    return engine == "openvino-f32" and (kind, index) in present


def choose_engine(
    passed: Sequence[str], wanted: str | None, source: object, device: str = CPU
) -> str:
    """By default the fastest engine that passed the model's export check and runs on `device`."""
    usable = [name for name in passed if name in ENGINES and runs_here(on_device(name, device))]
    if not usable and parse_device(device)[0] != CPU:
        raise InputError(
            f"{source}: no engine here runs it on --device {device}. `cuda` needs the package "
            "onnxruntime-gpu in place of onnxruntime, and `gpu` an Intel GPU with its driver."
        )
    if not usable or wanted not in (None, *usable):
        raise InputError(f"{source}: here it runs on {usable}. Give one of those as --engine.")
    return on_device(wanted or usable[0], device)


def start_graph(name: str, graph: bytes, one_shape: bool = False) -> Graph:
    """Start the engine `name` on an ONNX graph, and return a function that runs it.

    With `one_shape` it is compiled anew whenever its input's shape changes, and runs faster.
    """
    if not runs_here(name):  # on a cluster, it was chosen on another machine
        raise InputError(f"This machine cannot run {name}. Give another --engine or --device.")
    engine, device = split_engine(name)
    if engine == "onnxruntime":
        return _start_onnxruntime(graph, device)
    return _start_openvino(graph, engine.removeprefix("openvino-"), device, one_shape)


def tile_batch(tile: Array) -> Array:
    """A grey or RGB tile as a detector's input: (1, channels, length, width)."""
    return tile[None, None] if tile.ndim == 2 else tile.transpose(2, 0, 1)[None].copy()


def start_engine(name: str, graph: bytes) -> Engine:
    run = start_graph(name, graph)
    return lambda tiles: [(b[0], s[0]) for b, s in (run(tile_batch(tile)) for tile in tiles)]


def _start_openvino(graph: bytes, precision: str, device: str, one_shape: bool) -> Graph:
    config: dict[str, Any] = {"INFERENCE_PRECISION_HINT": precision}
    if device == CPU:
        config |= {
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
        return _openvino().compile_model(model, device.upper().replace(":", "."), config)

    def run(given: Array) -> Sequence[Array]:
        shape = given.shape if one_shape else None
        if getattr(local, "shape", ()) != shape:
            with compiling:
                local.request, local.shape = compiled(shape).create_infer_request(), shape
        return tuple(local.request.infer(given).to_tuple())

    if not one_shape:
        compiled(None)  # now, as part of starting up
    return run


def _start_onnxruntime(graph: bytes, device: str) -> Graph:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    providers: list[Any] = ["CPUExecutionProvider"]
    if device != CPU:  # without TF32, which is coarser than what the export check passed
        providers.insert(0, (CUDA, {"device_id": parse_device(device)[1], "use_tf32": 0}))
    session = onnxruntime.InferenceSession(graph, options, providers)
    session.disable_fallback()
    if device != CPU and CUDA not in session.get_providers():  # it went on with the CPU, unasked
        raise InputError(f"--device {device}: ONNX Runtime could not start it. Check its driver.")
    return lambda given: session.run(None, {session.get_inputs()[0].name: given})
