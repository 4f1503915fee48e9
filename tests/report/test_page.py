import re

import pandas as pd
import pytest
from tests.browser import rendered

from theramark.errors import InputError
from theramark.report.figures import waterfall
from theramark.report.files import csv_bytes, staging, write_files
from theramark.report.model_card import BLANK, model_card
from theramark.report.page import Report, Section, Table

MARKUP = "<script>console.error('ran')</script><b>$x$"


def test_the_search_report_opens_offline_with_its_verdict_first(searched, tmp_path):
    searched.save(tmp_path)
    dom, console = rendered(tmp_path / "report.html")
    assert console == []
    assert re.findall(r'<figure id="figure-(\w+)"', dom) == ["roc", "convergence", "signatures", "contributions"]
    assert dom.count("<svg") == 4
    assert dom.index(searched.report.verdict) < dom.index("Simulated data") < dom.index("<figure")
    assert not re.findall(r'(?:src|href)="(?!data:|#)', dom)


def test_users_text_stays_text(tmp_path):
    blocks = [MARKUP, Table("t", MARKUP, pd.DataFrame({MARKUP: [MARKUP]})), waterfall({MARKUP: 1}, MARKUP, "f", MARKUP)]
    page = tmp_path / "page.html"
    page.write_text(Report(MARKUP, MARKUP, [Section(MARKUP, blocks)], {MARKUP: MARKUP}).html())
    dom, console = rendered(page)
    assert console == []
    assert "&lt;b&gt;$x$</text>" in dom
    page.write_text(MARKUP)
    assert rendered(page)[1], "the same text, unescaped, would have been noticed"


def test_a_spreadsheet_runs_no_cell_as_a_formula():
    frame = pd.DataFrame({"=id": ["=1+1", "@x", "a-1"], "value": [-1.5, 2, None]})
    assert csv_bytes(frame).decode().splitlines() == ['"\'=id","value"', '"\'=1+1",-1.5', '"\'@x",2', '"a-1",']


def test_a_failed_write_leaves_the_old_results_whole(tmp_path):
    (tmp_path / "result.json").write_text("old")
    with pytest.raises(InputError, match="No space"), staging(tmp_path) as scratch:
        (scratch / "result.json").write_text("new")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("result.json", "old")]


def test_a_rerun_leaves_nothing_of_the_run_that_it_replaces(tmp_path):
    def visible():
        return {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("[!.]*")}

    survival = {"result.json": b'{"analysis": "survival"}'}
    write_files(tmp_path, survival | {"model/model.json": b"old", "arms.csv": b"old", "edited.csv": b"old"})
    (tmp_path / "edited.csv").write_text("the user's")
    (tmp_path / "notes.txt").write_text("the user's")
    write_files(tmp_path, {"result.json": b'{"analysis": "stats arms"}', "curves.csv": b""})
    assert {"model/model.json", "arms.csv"} <= visible()
    write_files(tmp_path, survival)
    assert visible() == {"result.json", "curves.csv", "edited.csv", "notes.txt"}


def test_the_model_card_fills_what_is_known_and_leaves_the_rest_visibly_blank(searched, registry):
    tables = {
        table.name: table.frame.set_index("topic")["answer"] for table in model_card(registry.load("planted")).tables
    }
    known, summary = tables["known"], searched.summary
    assert f"auc: {summary['validation']['auc']['estimate']:.3f} (95% CI" in known["Performance"]
    assert known["Participants and events"] == f"responders: {summary['cohort']['responders']}; patients: 600"
    assert "column: benefit; responder: yes" in known["Outcome"]
    assert registry.find("planted").digest in known["Specification"]
    assert BLANK not in set(known)
    assert set(tables["for_authors"]) == {BLANK}
    assert b"not a medical device" in searched.files()["model_card.html"]
