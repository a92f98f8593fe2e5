from functools import partial
from unittest.mock import Mock

import pytest

from faceturn import Engine, EngineSettings
from faceturn.errors import DeviceError
from faceturn.runtime import device, parity
from faceturn.runtime.device import choose_device, cuda_problem
from faceturn.runtime.session import PaddedSessions, open_session

needs_gpu = pytest.mark.skipif(bool(cuda_problem()), reason="needs a GPU")
needs_no_gpu = pytest.mark.skipif(not cuda_problem(), reason="needs a machine without a GPU")


@pytest.fixture(scope="module")
def samples(engine):
    return parity.record(engine.runtime, engine.warm_up)


@pytest.fixture
def networks(samples, monkeypatch):
    """The engine's networks, put back as they were afterwards."""
    for network in samples:
        monkeypatch.setattr(network, "session", network.session)
        monkeypatch.setattr(network, "precision", network.precision)
    return list(samples)


@needs_no_gpu
def test_without_a_gpu_cuda_is_refused_and_auto_says_why(caplog):
    with pytest.raises(DeviceError, match="--device cpu"):
        choose_device("cuda")
    with caplog.at_level("INFO"):
        assert choose_device("auto") == "cpu"
    assert "chose cpu" in caplog.text


@needs_no_gpu
def test_a_cuda_session_never_falls_back_to_the_cpu(networks):
    with pytest.raises(DeviceError):
        open_session(networks[0].path.read_bytes(), "cuda", 1)


@pytest.mark.parametrize(("has_cudnn", "chosen"), [(True, "cuda"), (False, "cpu")])
def test_auto_takes_cuda_only_if_a_network_runs_there(monkeypatch, has_cudnn, chosen):
    """A driver that finds a GPU, and the CPU provider in the place of CUDA's."""

    def opened(model, name, threads):
        session = open_session(model, "cpu", threads)
        if not has_cudnn:
            session.run = Mock(side_effect=RuntimeError("libcudnn.so.9 cannot be opened"))
        return session

    monkeypatch.setattr(device, "driver_problem", lambda: None)
    monkeypatch.setattr(device.ort, "preload_dlls", lambda: None)
    monkeypatch.setattr(device, "open_session", opened)
    assert choose_device("auto") == chosen


def test_a_network_has_one_session_and_a_second_once_it_is_batched(networks):
    network = networks[0]
    open = Mock(wraps=partial(open_session, network.path.read_bytes(), "cpu", 1))
    session, opened = PaddedSessions(open, network.graph.inputs, "cpu", 16), []
    for rows in (1, 2, 5, 16):
        assert len(session(network.blank(rows))[0]) == rows
        opened.append(open.call_count)
    assert opened == [1, 2, 2, 2]


def test_padded_and_bound_sessions_match_plain_ones(engine, samples, networks):
    """The code that CUDA uses, on the CPU provider."""
    for network in networks:
        open = partial(open_session, network.path.read_bytes(), "cpu", 1)
        network.session = PaddedSessions(
            open, network.graph.inputs, "cpu", engine.runtime.max_batch
        )
    assert [each for each in parity.compare(engine.runtime, samples) if not each.holds] == []


def test_the_check_notices_a_network_that_mixes_up_its_batch(engine, samples, networks):
    network = max(networks, key=lambda n: len(samples[n]))
    session = network.session
    network.session = lambda inputs: [output[::-1] for output in session(inputs)]
    (result,) = parity.compare(engine.runtime, {network: samples[network]})
    assert result.single == 0 and not result.holds


@pytest.mark.parametrize(("tolerance", "precision"), [(1.0, "fp16"), (0.0, "fp32")])
def test_fp16_is_used_only_where_it_matches(
    engine, samples, networks, monkeypatch, tolerance, precision
):
    monkeypatch.setitem(parity.TOLERANCE, "fp16", tolerance)
    parity.use_half_precision(engine.runtime, {networks[0]: samples[networks[0]]})
    assert networks[0].precision == precision


@needs_gpu
@pytest.mark.parametrize("fp16", [False, True])
def test_cuda_matches_the_cpu_at_every_batch_size(fp16):
    engine = Engine(EngineSettings(device="cuda", fp16=fp16))
    results = parity.compare(engine.runtime, parity.record(engine.runtime, engine.warm_up))
    assert [each for each in results if not each.holds] == []
    assert {model.device for model in engine.models} == {"cuda"}
