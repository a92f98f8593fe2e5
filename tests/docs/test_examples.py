"""Runs the examples of the README and of docs/.

Blocks fenced as `python` are run. So are the `curl` and `faceturn` lines of blocks fenced as `sh`,
except `faceturn serve`. Any other `faceturn` line, in any block, only has its options checked.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import av
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from typer.testing import CliRunner

from faceturn.cli import create_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ADDRESS = "localhost:8000"
# An answer that is not a success must fail the test, and no example may leave this machine.
PRELUDE = """
set -euo pipefail
curl() { command curl --fail --silent --show-error --connect-to "::$SERVER" "$@"; }
"""


def blocks(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [(each.info, each.content) for each in tokens if each.type in ("fence", "code_block")]


def commands(block):
    return [line.strip() for line in block.replace("\\\n", " ").splitlines()]


def examples(page):
    for language, block in blocks(page):
        if language == "python":
            yield [sys.executable, "-c", block]
        elif language == "sh":
            for line in commands(block):
                if re.match(r"curl |faceturn (?!serve)", line):
                    yield ["bash", "-c", PRELUDE + line]


def assert_readable(path):
    if path.suffix == ".json":
        assert json.loads(path.read_bytes())
    elif path.suffix == ".zip":
        assert zipfile.ZipFile(path).namelist()
    elif path.suffix == ".mp4":
        with av.open(path) as video:
            assert next(video.decode(video=0)).width
    elif path.suffix in Image.registered_extensions():
        assert Image.open(path).convert("L").entropy() > 1, f"{path.name} is blank"


def name(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=name)
def test_the_examples_run(page, client, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    server = client.base_url.netloc.decode()
    variables = {k: v for k, v in os.environ.items() if not k.startswith("FACETURN_")}
    variables |= {"SERVER": server, "no_proxy": "*"}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for *program, code in examples(page):
        command = [*program, code.replace(ADDRESS, server)]
        result = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, timeout=300
        )
        assert result.returncode == 0, f"{code}\n{result.stderr.decode()}"
    for path in tmp_path.rglob("*.*"):
        assert_readable(path)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_command_shown_has_the_options_shown(page):
    app = create_app()
    for line in (line for _, block in blocks(page) for line in commands(block)):
        if found := re.match(r"(?:\w+=\S+ )*faceturn ([^|>;&]*)", line):
            result = CliRunner().invoke(app, [*shlex.split(found[1], comments=True), "--help"])
            assert result.exit_code == 0, f"{line}\n{result.output}"


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
