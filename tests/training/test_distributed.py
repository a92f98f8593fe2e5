import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from faceturn_training.trainer.checkpoint import Checkpoint

SMALL = "--set=size=64", "--set=width=2", "--set=blocks=1,1", "--set=features=pixels"


@pytest.mark.parametrize(("preset", "values"), [("pfa-paper", SMALL), ("pfa", ())])
def test_two_processes_train_one_model(prepared, loss_weights, tmp_path, preset, values):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    command += [
        Path(__file__).with_name("distributed_process.py"),
        tmp_path,
        "train",
        preset,
        *values,
    ]
    command += ["--data", prepared, "--out", tmp_path / "run", "--device=cpu", "--workers=0"]
    command += ["--steps=3", "--batch=2"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}

    done = subprocess.run(command, env=loopback, capture_output=True, text=True, timeout=300)

    assert done.returncode == 0, done.stderr
    assert done.stdout.count("on 2 x cpu") == done.stdout.count("Finished at step 3") == 1
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    assert first["plain"] == second["plain"] == [1 - 3 - 0.5, 1 - 5 - 0.5, 1]
    assert first["loss"] != second["loss"]
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)
    assert Checkpoint.read(tmp_path / "run").record.images == 3 * 2 * 2
