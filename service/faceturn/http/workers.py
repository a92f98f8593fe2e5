"""How many processes serve, and with how many threads each."""

from faceturn.runtime.driver import driver_problem
from faceturn.settings import MB, ServerSettings

_MOST_BY_DEFAULT = 8
_SUPERVISOR_MB, _IDLE_WORKER_MB = 50, 275  # beside the libraries' code, which they share
_FEWEST_THREADS = 2  # so that a lone request can use a core that another worker leaves idle


def workers_and_threads(settings: ServerSettings, cores: int, memory: float) -> tuple[int, int]:
    """What the settings leave open is chosen for so many cores and bytes."""
    workers = settings.workers or _default_workers(settings, cores, memory)
    return workers, settings.threads or min(max(cores // workers, _FEWEST_THREADS), cores)


def _default_workers(settings: ServerSettings, cores: int, memory: float) -> int:
    """Threads share the GIL, and cannot fill a CPU. A GPU wants every request in one batch."""
    has_gpu = settings.device == "cuda" or (settings.device == "auto" and not driver_problem())
    if has_gpu or settings.threads:
        return 1
    fullest = _IDLE_WORKER_MB + settings.work_memory_mb + settings.upload_memory_mb
    return max(int(min(cores, _MOST_BY_DEFAULT, (memory / MB - _SUPERVISOR_MB) / fullest)), 1)
