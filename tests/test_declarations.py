import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from pydantic import ValidationError

from faceturn.options import ReenactOptions
from faceturn.settings import EngineSettings, ServerSettings

ROOT = Path(__file__).parents[1]


def test_options_and_settings_are_frozen():
    for value, name in (ReenactOptions(), "size"), (EngineSettings(), "threads"):
        with pytest.raises(ValidationError, match="frozen"):
            setattr(value, name, 64)


def test_variables_are_read_only_when_asked_and_yield_to_what_is_given(monkeypatch):
    for name, value in {"THREADS": "3", "PORT": "81", "FP16": "1", "MODELS": ""}.items():
        monkeypatch.setenv(f"FACETURN_{name}", value)
    assert ServerSettings().threads is None
    settings = ServerSettings.from_environment(port=82)
    assert (settings.threads, settings.port, settings.fp16, settings.models) == (3, 82, True, None)


def test_keys_are_never_shown():
    assert "secret" not in repr(ServerSettings(api_keys="secret"))


def test_a_type_checker_knows_the_keyword_arguments(tmp_path):
    program = [
        "from faceturn import Client",
        "Client().reenact('a.jpg', driver='b.jpg', yaw=20).pixels",
        "Client().reenact('a.jpg', yew=20)",
        "Client().frontalize('a.jpg', stage='outline')",
    ]
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "-c", "\n".join(program)]
    said = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error:" in line] == ["3", "4"]


def test_one_class_name_means_one_thing():
    names = Counter(
        node.name
        for root in ("service", "training", "export", "benchmarks", "tests")
        for file in (ROOT / root).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
