"""What can be checked in every page without running it."""

import tomllib
from urllib.parse import urlsplit

import pytest
import typer
from tests.docs.pages import PAGES, SHELLS, anchors, blocks, commands, links, mentions
from tests.docs.reader import shows
from tests.support import ROOT

from theramark.cohort.spec import CohortSpec
from theramark.errors import InputError
from theramark_services.cli.main import app

THERAMARK = typer.main.get_command(app)
COHORT_FILES = [block for page in PAGES for block in blocks(page, "toml")]


def resolve(words):
    """The command that the leading words name, and the other words."""
    command = THERAMARK
    while hasattr(command, "commands") and words and words[0][0].islower():
        assert words[0] in command.commands, f"there is no command {words[0]!r}"
        command, words = command.commands[words[0]], words[1:]
    return command, words


def parse(words):
    command, arguments = resolve(words)
    if {"--help", "--version", "$@"}.isdisjoint(arguments):
        command.make_context("theramark", arguments)


@pytest.mark.parametrize("page", PAGES)
def test_every_command_in_a_block_is_one_that_the_cli_accepts(page):
    for block in blocks(page, *SHELLS):
        for words in commands(block.text):
            parse(words)


@pytest.mark.parametrize("page", PAGES)
def test_every_command_in_the_text_exists_with_its_options(page):
    for words in mentions(page):
        command, arguments = resolve(words)
        known = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert {word.partition("=")[0] for word in arguments if word.startswith("--")} <= known, words


@pytest.mark.parametrize("page", PAGES)
def test_every_link_and_anchor_resolves(page):
    for link in map(urlsplit, links(page)):
        if not link.scheme:
            target = ((ROOT / page).parent / link.path).resolve() if link.path else ROOT / page
            assert target.exists(), link.path
            assert not link.fragment or link.fragment in anchors(target), link.geturl()


@pytest.mark.parametrize("block", COHORT_FILES, ids=lambda block: block.place)
def test_every_cohort_file_has_only_known_keys(block):
    try:
        CohortSpec.parse(tomllib.loads(block.text))
    except InputError as error:
        # An excerpt may lack what a whole file needs.
        assert "unknown key" not in str(error)


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("theramark serach cohort.toml", "no command 'serach'"),
        ("theramark fetch a && theramark models promot a", "no command 'promot'"),
        ("$ theramark search cohort.toml \\\n  --rnus 2  # typo", "No such option"),
        ("T=$(theramark tokens create)", "Missing"),
        ("kubectl exec pod -- theramark search c.toml --runs many > log", "valid int"),
    ],
)
def test_a_wrong_command_would_be_caught(script, problem):
    with pytest.raises(Exception, match=problem):
        for words in commands(script):
            parse(words)


def test_a_wrong_output_would_be_caught():
    assert shows("AUC  0.7 (low)\nModel: a:1", "AUC ... (low)\nModel: a:1")
    assert not shows("AUC 0.7\nModel: a:1", "Model: a:1\nAUC ...")
