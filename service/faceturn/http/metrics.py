"""Prometheus metrics. No label takes its value from a request."""

import os

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from faceturn.runtime.batcher import Watcher

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self.requests = Counter(
            "faceturn_requests", "Answers.", ["route", "status"], registry=self._registry
        )
        self.request_seconds = self._histogram("request_seconds", "Whole requests.", "route")
        self.stage_seconds = self._histogram("stage_seconds", "A request's stages.", "stage")
        self.batch_size = self._histogram(
            "batch_size", "Pictures in one run of a network.", "network", (1, 2, 4, 8, 16, 32, 64)
        )
        self.queue_depth = self._gauge("queue_depth", "Calls waiting for a network.", "network")
        self.working = self._gauge("requests_in_progress", "Requests admitted and not finished.")
        self.upload_bytes = self._gauge("upload_bytes", "Uploads held in memory.")
        self.answer_bytes = self._gauge("answer_bytes", "Answers held until they are read.")

    def watch(self, network: str) -> Watcher:
        return _NetworkWatcher(self.queue_depth.labels(network), self.batch_size.labels(network))

    def render(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        every_worker = CollectorRegistry()
        MultiProcessCollector(every_worker)
        return generate_latest(every_worker)

    def _histogram(
        self, name: str, help: str, label: str, buckets: tuple[float, ...] = _SECONDS
    ) -> Histogram:
        return Histogram(name, help, [label], "faceturn", registry=self._registry, buckets=buckets)

    def _gauge(self, name: str, help: str, *labels: str) -> Gauge:
        return Gauge(
            name, help, labels, "faceturn", registry=self._registry, multiprocess_mode="livesum"
        )


class _NetworkWatcher(Watcher):
    def __init__(self, queue_depth: Gauge, batch_size: Histogram) -> None:
        self._queue_depth = queue_depth
        self._batch_size = batch_size

    def queued(self, depth: int) -> None:
        self._queue_depth.set(depth)

    def ran(self, rows: int) -> None:
        self._batch_size.observe(rows)
