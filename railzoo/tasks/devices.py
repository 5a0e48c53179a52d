"""Which devices there are, and what they can do."""

from functools import cache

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


@cache
def has_bf16(device: torch.device) -> bool:
    """Whether it computes in bfloat16 itself. Emulated, that is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    may_use_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    has_it = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return device.type == CPU and may_use_avx512 and has_it
