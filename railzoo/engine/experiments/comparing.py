"""Train or load several models under one budget, and set them side by side."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from railzoo.core.comparison import Comparison, Trial
from railzoo.core.errors import InputError
from railzoo.engine.experiments.bench import Bench
from railzoo.engine.experiments.trial import origin_of
from railzoo.engine.options import Options, Recipes, as_flags, flags_below, recipe_files

BUDGETS = ("max_images", "trainer.max_time", "trainer.max_steps", "trainer.max_epochs")
DEFAULT_IMAGES = 24_000
NOISE = (0.05, 0.1)
# What is not trained here takes only the settings that say how it is scored. A loaded model keeps
# its own split, since another could hold images that it was trained on.
SCORING = {
    "loaded": ("model.metrics",),
    "predictions": ("model.metrics", "data.group", "data.split_seed", "data.validate_on"),
}


def compare(
    models: Sequence[str | Path] | Mapping[str, Recipes],
    data: str | Path | None,
    out: str | Path,
    options: Options = (),
    seeds: Sequence[int] = (0,),
    split: str = "test",
    noise: Sequence[float] = NOISE,
    trust: bool = False,
    folds: int | None = None,
    reference: str | None = None,
) -> Comparison:
    """Write `comparison.html`, `.md`, `.csv`, `.tex` and `.json` to `out`, and return the content.

    Called again, it resumes, and the models that it finished before stay in the tables.

    Args:
        models: Recipes to train, runs and checkpoints to load, or predictions as `score` takes
            them; by name, if they are a mapping.
        data: The folder of labelled images.
        out: The folder for the runs and the report.
        options: For every recipe, the budget among them: `max_images` or `trainer.max_time`.
        seeds: Each recipe is trained once for each.
        split: `test`, or `val` while you are still choosing.
        noise: Shares of full scale, added to the frame and at the network's input in turn.
        trust: Let checkpoints name network classes from outside railzoo.
        folds: Cross-validate in so many folds of whole runs or trains. With `split="val"`, the
            data's own test images stay out of them.
        reference: The model that the others' differences are from. By default the best in mAP50.
    """
    named = dict(models) if isinstance(models, Mapping) else {_name(m, models): m for m in models}
    if not named or not seeds or split not in ("val", "test") or not all(0 < n <= 1 for n in noise):
        raise InputError("Give a model and a seed, `val` or `test`, and noise between 0 and 1.")
    if folds is not None and folds < 2:
        raise InputError("--folds must be at least 2.")
    if data and not Path(data).expanduser().exists():
        raise InputError(f"{data}: no such folder. Check --data.root.")
    bench, flags, trials = Bench(out), as_flags(options), []
    for name, given in named.items():
        recipes = list(map(str, [given] if isinstance(given, str | Path) else given))
        origin = _checked_origin(recipes, folds)
        trained = origin == "trained"
        trials += [
            Trial(
                name=name,
                recipes=recipes,
                flags=with_budget(flags) if trained else flags_below(SCORING[origin], flags),
                data=absolute(data),
                seed=seed,
                split=split,
                noise=list(noise),
                trust=trust,
                fold=fold,
                folds=folds,
            )
            for seed in dict.fromkeys(seeds if trained else seeds[:1])
            for fold in (range(folds) if folds else [None])
        ]
    known = [*(each.trial for each in bench.done.values()), *trials]
    reference = reference and _row_named(reference, known)
    for trial in trials:  # a clash fails now, not hours from now
        bench.check(trial)
    for trial in trials:
        bench.run(trial)
    return bench.report(flags, reference)


def with_budget(flags: list[str]) -> list[str]:
    """`flags`, with the default budget if they have none."""
    return flags if flags_below(BUDGETS, flags) else [*flags, f"--max_images={DEFAULT_IMAGES}"]


def absolute(path: str | Path | None) -> str | None:
    return str(Path(path).expanduser().absolute()) if path else None


def _checked_origin(recipes: list[str], folds: int | None) -> str:
    origin = origin_of(recipes[0])
    if origin == "trained":
        recipe_files(recipes)  # a mistyped name fails now
    elif origin == "loaded" and folds:
        raise InputError(
            f"{recipes[0]} is trained already, on images that --folds would score it on. Give its "
            "recipe, or its config.yaml."
        )
    return origin


def _row_named(wanted: str, trials: list[Trial]) -> str:
    """By its name in the table, or as it was given."""
    for trial in trials:
        if wanted == trial.name or Path(wanted) == Path(trial.recipes[0]):
            return trial.name
    names = ", ".join(dict.fromkeys(trial.name for trial in trials))
    raise InputError(f"--reference {wanted} is none of the models: {names}.")


def _name(model: str | Path, among: Sequence[str | Path]) -> str:
    """The fewest last parts of its path, two at least, that tell it from the others."""
    parts, others = Path(model).parts, {Path(other).parts for other in among}
    count = next(n for n in range(2, 999) if sum(o[-n:] == parts[-n:] for o in others) == 1)
    return Path(*parts[-count:]).as_posix().removesuffix(".yaml")
