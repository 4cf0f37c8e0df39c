"""The manual's examples run, and say what they print. In a console block, `...` stands for any text."""

import os
import re
import runpy
import shutil
import subprocess
import sys

import click
import pytest

from sliceconv.cli import COMMANDS, cli
from tests.support.command import COMMAND, FIXTURES

ROOT = FIXTURES.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|python)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def run_in(folder, command):
    path = f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def assert_shows(shown, done):
    if not shown.strip():
        assert done.returncode == 0, done.stdout
        return
    pattern = ".*?".join(re.escape(part.strip()) for part in shown.split("..."))
    assert re.fullmatch(pattern, done.stdout.strip(), re.DOTALL), f"{done.args} printed:\n{done.stdout}"


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    program = ""
    for language, block in BLOCK.findall(text_of(page)):
        if language == "python":
            program += block
            continue
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, shown = re.fullmatch(r"((?:.*\\\n)*.*)\n((?s:.*))", example).groups()
            assert_shows(shown, run_in(tmp_path, ["sh", "-c", command]))
    if program:
        assert_shows("", run_in(tmp_path, [sys.executable, "-c", program]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", text_of(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_is_in_the_manual(name):
    manual = "".join(map(text_of, PAGES))
    command = cli.get_command(click.Context(cli), name)
    flags = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")]
    assert [flag for flag in flags if flag not in manual] == []


def test_the_list_of_ops_is_current():
    script = runpy.run_path(ROOT / "docs" / "make_ops.py")
    assert text_of(script["PAGE"]) == script["page"](), "run: python docs/make_ops.py"
