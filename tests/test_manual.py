"""The manual's commands parse, and its links lead somewhere."""

import re
import shlex
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import typer
from markdown_it import MarkdownIt

from landloop.cli.app import app

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = typer.main.get_command(app).commands
OTHER_PROGRAMS_OPTIONS = {"--build", "--only", "--help"}

each_page = pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)


def tokens(page):
    for block in MarkdownIt().enable("table").parse(page.read_text("utf-8")):
        yield block
        yield from block.children or ()


def command_lines(page):
    """The words after each `landloop`, and whether they are in a block, where they must be complete."""
    for token in tokens(page):
        if token.type == "code_inline" or token.info in ("sh", "console", "powershell"):
            for line in re.findall(r"(?m)(?:^|[ /\\])landloop ([^;&\n]+)", token.content):
                yield shlex.split(line.replace("--project ID", "--project 1"), comments=True), token.block


def anchors(page):
    found = list(tokens(page))
    headings = (found[index + 1].content for index, each in enumerate(found) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_commands_parse(page):
    for (name, *arguments), complete in command_lines(page):
        assert name in COMMANDS
        if arguments or complete:
            COMMANDS[name].make_context(name, arguments)


def test_every_command_is_shown():
    assert {words[0] for page in MANUAL for words, _ in command_lines(page)} == set(COMMANDS)


@each_page
def test_options_named_in_the_text_exist(page):
    known = {name for each in COMMANDS.values() for x in each.params for name in (*x.opts, *x.secondary_opts)}
    spans = (token.content for token in tokens(page) if token.type == "code_inline")
    named = {name for span in spans if span.startswith("--") for name in re.findall(r"--[\w-]+", span)}
    assert named <= known | OTHER_PROGRAMS_OPTIONS


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for address in filter(None, (token.attrGet("href") or token.attrGet("src") for token in tokens(page))):
        if not (link := urlsplit(address)).scheme:
            target = page.parent / (link.path or page.name)
            assert target.exists(), address
            assert not link.fragment or link.fragment in anchors(target), address


def test_the_readme_links_to_every_page():
    links = {token.attrGet("href") for token in tokens(MANUAL[0])}
    assert {f"docs/{page.name}" for page in MANUAL[1:]} <= links
