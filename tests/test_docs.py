"""The manual's examples run, in the demo's folder, and its links lead somewhere."""

import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

import tutee
from tutee.cli.main import app, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, demo, tmp_path, monkeypatch):
    text, names = page.read_text(), {}
    assert [link for link in re.findall(r"\]\((?!https:)([\w/.-]+)", text) if not (page.parent / link).exists()] == []
    monkeypatch.chdir(shutil.copytree(demo["folder"], tmp_path / "demo"))
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        for folder in re.findall(r"^cd (?!tutee-demo)(.*)", code, re.MULTILINE):
            monkeypatch.chdir(folder)
        for command in re.findall(r"^tutee (.*)", code, re.MULTILINE):
            assert main(shlex.split(command, comments=True)) == 0, command


def test_the_reference_has_every_command_and_name():
    text = (ROOT / "docs/reference.md").read_text()
    commands = typer.main.get_command(app).commands
    names = [*tutee.__all__, *commands, *(f"pool {name}" for name in commands["pool"].commands)]
    assert [name for name in names if not re.search(rf"`{name}\b", text)] == []


def test_each_equation_leads_to_its_function():
    names = re.findall(r"`((?:\w+\.)+\w+)`", (ROOT / "docs/papers.md").read_text())
    assert len([pkgutil.resolve_name(f"tutee.{name}") for name in names if not name.endswith(".py")]) > 15
