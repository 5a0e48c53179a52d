"""Choose the device that a checkpoint runs on."""

import torch

from railzoo.core.devices import CPU, parse_device
from railzoo.core.errors import InputError


def usable_device(device: str | None) -> str:
    """torch's name for `device`, which must be present. By default a CUDA GPU, or else the CPU."""
    kind, index = parse_device(device or ("cuda" if torch.cuda.is_available() else CPU))
    if kind == CPU:
        return CPU
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    count = torch.accelerator.device_count() if accelerator else 0
    present = [f"{accelerator}:{number}" for number in range(count)]
    if f"{kind}:{index}" not in present:
        raise InputError(f"--device {device}: torch finds only {', '.join([CPU, *present])}.")
    return f"{kind}:{index}"
