import json
import re
import subprocess
import sys
from importlib.metadata import version

import av
import numpy as np
import pytest
from PIL import Image

from faceturn.augment import AugmentOptions
from faceturn.options import FrontalizeOptions, InterpolateOptions, ReenactOptions
from faceturn.settings import EngineSettings


@pytest.fixture
def source(tmp_path, astronaut_jpeg):
    (tmp_path / "source.jpg").write_bytes(astronaut_jpeg)
    return tmp_path / "source.jpg"


def test_the_command_python_and_http_give_one_picture(faceturn_command, engine, client, source):
    out = source.with_name("out.png")
    result = faceturn_command("reenact", source, source, "--yaw", -20, "--size", 96, "-o", out)
    assert (result.returncode, result.stderr) == (0, "")
    picture = engine.reenact(source, source, yaw=-20, size=96, format="png")
    assert np.abs(np.asarray(Image.open(out), int) - picture.pixels).max() <= 1
    files = dict.fromkeys(("source", "driver"), source.read_bytes())
    response = client.post("/reenact", files=files, data={"yaw": -20, "size": 96, "format": "png"})
    assert response.content == out.read_bytes()


def test_interpolate_and_frontalize_take_their_format_from_the_name(faceturn_command, source):
    strip, front = source.with_name("strip.png"), source.with_name("front.webp")
    faceturn_command("interpolate", source, "--yaw", 20, "--k", 3, "--size", 64, "-o", strip)
    faceturn_command("frontalize", source, "--output", "photo", "-o", front)
    assert Image.open(strip).size == (192, 64)
    assert (Image.open(front).format, Image.open(front).size) == ("WEBP", (512, 512))


def test_analyze_prints_json(faceturn_command, source):
    (face,) = json.loads(faceturn_command("analyze", source).stdout)["faces"]
    assert len(face["landmarks"]) == 68


def test_a_file_is_replaced_only_by_force(faceturn_command, source):
    out = source.with_name("out.jpg")
    out.write_bytes(b"earlier")
    out.chmod(0o600)
    result = faceturn_command("frontalize", source, "-o", out)
    assert result.returncode == 1 and "--force" in result.stderr
    assert out.read_bytes() == b"earlier"
    assert faceturn_command("frontalize", source, "-o", out, "--force").returncode == 0
    assert Image.open(out).size == (256, 256) and out.stat().st_mode & 0o777 == 0o600


def test_not_even_force_replaces_an_input(faceturn_command, source, astronaut_jpeg):
    other, link = source.with_name("other.jpg"), source.with_name("link.jpg")
    other.write_bytes(astronaut_jpeg)
    link.symlink_to(source)
    for arguments in ([source, other, "-o", source], [other, source, "-o", link]):
        result = faceturn_command("reenact", *arguments, "--force")
        assert result.returncode == 1 and "one of the files to read" in result.stderr
    assert source.read_bytes() == astronaut_jpeg


def test_a_video_plays_to_the_end_and_back(faceturn_command, source):
    out = source.with_name("turn.mp4")
    faceturn_command("interpolate", source, "--yaw", 9, "--k", 4, "--size", 64, "--loop", "-o", out)
    with av.open(out) as video:
        assert len(list(video.decode(video=0))) == 6


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("reenact", ReenactOptions),
        ("interpolate", InterpolateOptions),
        ("frontalize", FrontalizeOptions),
        ("augment", AugmentOptions),
    ],
)
def test_every_option_and_setting_is_a_flag(faceturn_command, command, options):
    flags = set(re.findall(r"--[\w-]+", faceturn_command(command, "--help", COLUMNS="200").stdout))
    assert flags >= {
        f"--{n.replace('_', '-')}" for n in options.model_fields | EngineSettings.model_fields
    }


@pytest.mark.parametrize(
    ("arguments", "out", "message"),
    [
        ([], "out.gif", "Send a driver"),
        (["--yaw", 5], "out.jpg", ".gif"),
        (["--yaw", 5, "--format", "gif"], "out.zip", ".gif"),
        (["--yaw", 5], "missing/out.gif", "does not exist"),
        (["absent.jpg"], "out.gif", "absent.jpg: No such file"),
        (["--yaw", 5], "", "is a folder"),
    ],
)
def test_a_mistake_is_one_line_and_no_file(faceturn_command, source, arguments, out, message):
    result = faceturn_command("interpolate", source, *arguments, "-o", source.parent / out)
    assert result.returncode == 1
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert list(source.parent.iterdir()) == [source]


def test_the_version_is_printed(faceturn_command):
    assert faceturn_command("--version").stdout == f"faceturn {version('faceturn')}\n"


@pytest.mark.parametrize(
    ("flags", "variables", "named"),
    [(["--size", 5], {}, "--size"), ([], {"FACETURN_THREADS": "0"}, "FACETURN_THREADS")],
)
def test_a_value_out_of_range_is_a_usage_error(faceturn_command, source, flags, variables, named):
    result = faceturn_command(
        "frontalize", source, "-o", source.parent / "o.png", *flags, **variables
    )
    assert result.returncode == 2 and named in result.stderr


def test_check_passes_on_the_cpu(faceturn_command):
    result = faceturn_command("check", "--max-batch", 2)
    assert result.returncode == 0 and "faces/mesh" in result.stdout


@pytest.mark.parametrize(
    ("imports", "unwanted"),
    [
        ("faceturn.cli", {"numpy", "pydantic", "fastapi", "torch"}),
        ("faceturn.client", {"numpy", "pydantic", "cv2", "PIL", "onnxruntime"}),
        (
            "faceturn.faces.finder, faceturn.geometry.head.fit",
            {"pydantic", "fastapi", "onnxruntime"},
        ),
        ("faceturn.http.app", {"torch", "onnx"}),
    ],
)
def test_imports_stay_light(imports, unwanted):
    code = f"import sys, {imports}; print(*sys.modules)"
    assert not unwanted & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_animate_shows_progress_and_leaves_no_file_after_a_refusal(
    faceturn_command, filmed, turning, hopper_jpeg, tmp_path
):
    source, clip, blank, out = (tmp_path / name for name in ("a.jpg", "b.mp4", "c.mp4", "out.webp"))
    source.write_bytes(hopper_jpeg)
    clip.write_bytes(filmed(turning))
    blank.write_bytes(filmed([0 * turning[0]] * 2))
    refused = faceturn_command("animate", source, blank, "-o", out)
    assert refused.returncode == 1 and "No face" in refused.stderr
    assert len(list(tmp_path.iterdir())) == 3
    done = faceturn_command("animate", source, clip, "-o", out, FACETURN_MAX_CLIP_FRAMES="2")
    assert "10 of 10 frames" in done.stderr
    assert Image.open(out).n_frames == 10
