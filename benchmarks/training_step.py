"""The CPU time of a training step of each default recipe, and the optimiser's share of it.

    python benchmarks/training_step.py RAIL_DATA BOGIE_DATA [--against PYTHON] [--avx2]

`--against` is the interpreter of another checkout's environment. The two take turns, on one thread,
and each one's fastest round counts.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from statistics import median

AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
WARM_UP = 5


def measure(rail, bogie, steps):
    """Milliseconds for each recipe: of a step with its loading, and of the optimiser alone."""
    from lightning import Callback

    import railzoo

    class Done(Exception):
        pass

    class Clock(Callback):
        def on_before_optimizer_step(self, *_):
            stamps.append([time.process_time()])

        def on_train_batch_end(self, *_):
            stamps[-1].append(time.process_time())
            if len(stamps) > WARM_UP + steps:
                raise Done

    sys.modules["__main__"].Clock, results = Clock, {}
    for recipe, data in (
        ("rail/fast", rail),
        ("bogie/fast-segmenter", bogie),
        ("bogie/fast", bogie),
    ):
        stamps = []
        options = {"trainer.callbacks": "__main__.Clock", "data.workers": 0, "data.train_frames": 8}
        options |= {"segmenter.source": "shipped"} if recipe == "bogie/fast" else {}
        with tempfile.TemporaryDirectory() as folder:
            try:
                railzoo.fit(recipe, data, f"{folder}/run", options)
            except Done:
                pairs = list(zip(stamps[WARM_UP:], stamps[WARM_UP + 1 :], strict=False))
                step = median(1000 * (now[1] - before[1]) for before, now in pairs)
                results[recipe] = step, median(1000 * (now[1] - now[0]) for _, now in pairs)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs=2)
    parser.add_argument("--against")
    parser.add_argument("--avx2", action="store_true", help="cap the instruction set")
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        print(json.dumps(measure(*args.data, args.steps)))
        return
    pythons = {"this": sys.executable} | ({"other": args.against} if args.against else {})
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | (AVX2 if args.avx2 else {})
    rounds = {name: [] for name in pythons}
    for _ in range(args.rounds):
        for name, python in pythons.items():
            command = [python, __file__, *args.data, "--child", f"--steps={args.steps}"]
            rounds[name].append(json.loads(subprocess.check_output(command, env=environment)))
    for recipe in rounds["this"][0]:
        for name, results in rounds.items():
            step, optimiser = min(result[recipe] for result in results)
            print(f"{recipe:22} {name:6} {step:7.1f} ms, optimiser {optimiser / step:.0%}")


if __name__ == "__main__":
    main()
