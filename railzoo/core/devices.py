"""Where inference runs. An engine's name carries any device but the CPU: `onnxruntime@cuda:0`."""

import re

from railzoo.core.errors import InputError

CPU = "cpu"


def parse_device(device: str) -> tuple[str, int]:
    """The kind and index of a device, from a name such as `cpu`, `cuda`, `cuda:1` or `GPU.1`."""
    if not (match := re.fullmatch(r"([a-z]+)(?:[:.](\d+))?", device.strip().lower())):
        raise InputError(f"--device {device}: write it as cpu, cuda or cuda:1.")
    return match[1], int(match[2] or 0)


def on_device(engine: str, device: str) -> str:
    """The name of `engine` when it runs on `device`."""
    kind, index = parse_device(device)
    return engine if kind == CPU else f"{engine}@{kind}:{index}"


def split_engine(name: str) -> tuple[str, str]:
    """The engine and the device in a name that `on_device` gave."""
    engine, _, device = name.partition("@")
    return engine, device or CPU
