import subprocess
import sys
from pathlib import Path

import pytest

OPTIONS = ("--copies", "2", "--yaw", "-20", "20", "--size", "64", "--device", "cpu")


@pytest.fixture(scope="module")
def many(lay_out, portraits):
    files = {f"{n}-{name}": content for n in range(4) for name, content in portraits.items()}
    return lay_out(files | {"broken/a.jpg": b"\xff\xd8\xff"})


@pytest.fixture(scope="module")
def expected(faceturn_command, contents, many):
    out = many.with_name("out")
    result = faceturn_command("augment", many, "--out", out, "--workers", 1, *OPTIONS)
    assert result.returncode == 0, result.stderr
    assert "24 originals and 48 new" in result.stdout and "1  corrupt_image" in result.stdout
    assert "25 of 25" in result.stderr
    return contents(out)


@pytest.mark.parametrize("how", [("--workers", 2), ("--ray", "--workers", 2)], ids=["two", "ray"])
def test_more_workers_and_ray_write_the_same_bytes(
    faceturn_command, contents, many, expected, tmp_path, how
):
    result = faceturn_command("augment", many, "--out", tmp_path, *how, *OPTIONS)
    assert result.returncode == 0, result.stderr
    assert contents(tmp_path) == expected


def test_a_rerun_after_a_kill_does_only_what_is_missing(
    faceturn_command, wait_until, contents, many, expected, tmp_path
):
    arguments = ("augment", many, "--out", tmp_path, "--workers", "2", *OPTIONS)
    command = [Path(sys.executable).with_name("faceturn"), *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        # Workers are at most nine photos ahead of the journal.
        wait_until(lambda: len(list(tmp_path.rglob("*.2.jpg"))) > 12)
        process.kill()
        # The workers share this pipe, so it ends only once they have gone too.
        process.communicate(timeout=60)
    early = {path: path.stat().st_ino for path in tmp_path.glob("0-collins/**/*.jpg")}
    assert len(early) == 9

    assert faceturn_command(*arguments).returncode == 0
    assert contents(tmp_path) == expected
    assert early == {path: path.stat().st_ino for path in early}


def test_a_run_that_makes_nothing_fails(faceturn_command, lay_out, tmp_path):
    result = faceturn_command("augment", lay_out({"a/b.txt": b"text"}), "--out", tmp_path)
    assert result.returncode == 1 and "unsupported_image" in result.stdout
