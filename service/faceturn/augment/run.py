"""A whole run: list the photos, work on those that are missing, and write the manifest."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from faceturn.augment.files import list_files
from faceturn.augment.journal import JournalEntry, open_journal
from faceturn.augment.options import ANY_TURN, AugmentOptions
from faceturn.augment.plan import AugmentPlan
from faceturn.augment.processes import in_processes, on_chosen_device
from faceturn.augment.rows import Summary, write_manifest
from faceturn.errors import InvalidParameter
from faceturn.keywords import unchanged
from faceturn.settings import EngineSettings

Progress = Callable[[int, int], None]
Folder = str | os.PathLike[str]


class AugmentFunction[**Fields](Protocol):
    def __call__(
        self,
        folder: Folder,
        out: Folder,
        workers: int | None = ...,
        ray: str | None = ...,
        settings: EngineSettings | None = ...,
        progress: Progress = ...,
        *_: Fields.args,
        **options: Fields.kwargs,
    ) -> Summary: ...


def _takes[**Fields](options: Callable[Fields, object]) -> Callable[[Any], AugmentFunction[Fields]]:
    return unchanged


@_takes(AugmentOptions)
def augment(
    folder: Folder,
    out: Folder,
    workers: int | None = None,
    ray: str | None = None,
    settings: EngineSettings | None = None,
    progress: Progress = lambda done, total: None,
    **options: Any,
) -> Summary:
    """Write each photo of `folder`, and new poses of it, to `out`. A rerun does what is missing.

    The work is done in this process unless `workers` is above 1, which starts processes and so
    needs the script's `if __name__ == "__main__":` guard, or `ray` is an address or "local".
    `progress` is told how many of how many files are done.
    """
    if workers is not None and workers < 1:
        raise InvalidParameter("workers must be 1 or more.", "workers")
    parsed, settings = AugmentOptions.parse(options), settings or EngineSettings()
    return augment_folder(Path(folder), Path(out), parsed, settings, workers, ray, progress)


def augment_folder(
    folder: Path,
    out: Path,
    options: AugmentOptions,
    settings: EngineSettings,
    workers: int | None,
    ray: str | None,
    progress: Progress,
) -> Summary:
    """As `augment`, for options that are parsed."""
    from faceturn.augment.pictures import AugmentPipeline
    from faceturn.augment.worker import Worker
    from faceturn.pipeline.engine import Engine

    folder, out = folder.resolve(), out.resolve()
    if not ray:
        settings = on_chosen_device(settings)
    models = settings.models and settings.models.resolve()
    settings = settings.model_copy(update={"models": models, "threads": settings.threads or 1})
    plan = AugmentPlan(folder, out, list_files(folder, out), options, settings)
    # Made even where others do the work, so that a wrong model is refused before `out` is claimed.
    is_here = not ray and (workers or 1) == 1
    on_cpu = settings.model_copy(update={"device": "cpu"})
    pipeline = AugmentPipeline(Engine(settings if is_here else on_cpu), options)

    def work(plan: AugmentPlan, indices: Sequence[int]) -> Generator[JournalEntry, None, None]:
        if ray and indices:
            from faceturn.augment.cluster import on_ray

            return on_ray(plan, indices, workers, ray)
        if is_here:
            worker = Worker(plan, pipeline)
            return (worker(index) for index in indices)
        return in_processes(plan, indices, workers or 1)

    recipe = options.model_dump() | {"size": options.side, "landmarker": settings.landmarker}
    del recipe["max_turn"]
    with open_journal(folder, out, recipe) as journal:
        turn = journal.settle("max_turn", options.max_turn, options.widest_turn, float(ANY_TURN))
        plan = replace(plan, options=options.model_copy(update={"max_turn": turn}))
        missing = [index for index, name in enumerate(plan.names) if not journal.is_done(name)]
        done = len(plan.names) - len(missing)
        progress(done, len(plan.names))
        try:
            with closing(work(plan, missing)) as entries:
                for count, entry in enumerate(entries, done + 1):
                    journal.add(entry)
                    progress(count, len(plan.names))
        finally:
            summary = write_manifest(out, journal.rows())
    return summary
