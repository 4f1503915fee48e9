"""The manual as data: its blocks, its links, and the `theramark` commands in it."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, takewhile

from markdown_it import MarkdownIt
from tests.support import ROOT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
SHELLS = ("sh", "bash", "console", "")
# Where a command can start: a line, a prompt, a list or a substitution, or the arguments of `exec`.
_COMMAND = re.compile(r"(?:^|[$;&|({]|\bdo |-- |exec -T \S+ )\s*(?:\w+=\S+ +)*(theramark .*?)(?=[;&|)]|$)", re.M)


@dataclass(frozen=True)
class Block:
    """`section` is the heading above it. A comment `<!-- not run: WHY -->` just before it clears `runs`."""

    place: str
    section: str
    language: str
    text: str
    runs: bool


@cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def _inline(page, kind):
    return [child for token in _tokens(page) for child in token.children or () if child.type == kind]


def blocks(page, *languages):
    found, section = [], ""
    for before, token in pairwise(_tokens(page)):
        section = token.content if before.type == "heading_open" else section
        if token.type == "fence" and (not languages or token.info in languages):
            runs = not before.content.startswith("<!-- not run: ")
            found.append(Block(f"{page}:{token.map[0] + 1}", section, token.info, token.content, runs))
    return found


def commands(script):
    """The arguments of each `theramark` command, up to any redirection or comment."""
    lines = _COMMAND.findall(script.replace("\\\n", " "))
    words = (shlex.split(line, comments=True)[1:] for line in lines)
    return [list(takewhile(lambda word: not re.match(r"\d?[<>]", word), each)) for each in words]


def mentions(page):
    """The words of each command in running text, which may lack arguments or hold placeholders."""
    spans = (span.content for span in _inline(page, "code_inline"))
    return [re.findall(r"[^\s\[\]]+", span)[1:] for span in spans if span.startswith("theramark ")]


def links(page):
    return [each.attrs[key] for kind, key in (("link_open", "href"), ("image", "src")) for each in _inline(page, kind)]


def anchors(page):
    """As GitHub makes them."""
    headings = [token for before, token in pairwise(_tokens(page)) if before.type == "heading_open"]
    texts = ["".join(child.content for child in heading.children) for heading in headings]
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}
