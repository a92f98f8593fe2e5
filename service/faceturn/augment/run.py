"""A whole run: list the photos, work on those that are missing, and write the manifest."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from faceturn.augment.files import list_files
from faceturn.augment.journal import Entry, open_journal
from faceturn.augment.options import AugmentOptions, complete
from faceturn.augment.plan import Plan
from faceturn.augment.processes import in_processes
from faceturn.augment.rows import Summary, write_manifest
from faceturn.errors import InvalidParameter
from faceturn.settings import EngineSettings


def augment(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    ray: str | None = None,
    settings: EngineSettings | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Unpack[AugmentOptions],
) -> Summary:
    """Write each photo of `folder`, and new poses of it, to `out`. A rerun does what is missing.

    The work is done in this process unless `workers` is above 1, which starts processes and so
    needs the script's `if __name__ == "__main__":` guard, or `ray` is an address or "local".
    `progress` is told how many of how many files are done.
    """
    from faceturn.augment.worker import Worker

    if workers is not None and workers < 1:
        raise InvalidParameter("workers must be 1 or more.", "workers")
    recipe, settings = complete(options), settings or EngineSettings()
    folder, out = Path(folder).resolve(), Path(out).resolve()
    models = settings.models and Path(settings.models).resolve()
    settings = replace(settings, models=models, threads=settings.threads or 1)
    plan = Plan(folder, out, list_files(folder, out), recipe, settings)
    # Made even where others do the work, so that a wrong model is refused before `out` is claimed.
    is_here = not ray and (workers or 1) == 1
    worker = Worker(plan if is_here else replace(plan, settings=replace(settings, device="cpu")))

    def work(indices: Sequence[int]) -> Generator[Entry, None, None]:
        if ray and indices:
            from faceturn.augment.cluster import on_ray

            return on_ray(plan, indices, workers, ray)
        if is_here:
            return (worker(index) for index in indices)
        return in_processes(plan, indices, workers or 1)

    with open_journal(folder, out, recipe | {"landmarker": settings.landmarker}) as journal:
        missing = [index for index, name in enumerate(plan.names) if not journal.is_done(name)]
        done = len(plan.names) - len(missing)
        progress(done, len(plan.names))
        try:
            with closing(work(missing)) as entries:
                for count, entry in enumerate(entries, done + 1):
                    journal.add(entry)
                    progress(count, len(plan.names))
        finally:
            summary = write_manifest(out, journal.rows())
    return summary
