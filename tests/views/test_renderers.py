import json
from fractions import Fraction

import numpy as np
import pytest
from attrs import frozen

from bbdsl.errors import RequestError
from bbdsl.views.chart import Axis, Bars, Chart, Line, Points
from bbdsl.views.document import Banner, Document, Facts, Listing, Section, Tabular, Text, Verbatim, bulleted
from bbdsl.views.renderers.text import as_text
from bbdsl.views.shown import Shown
from tests.views.support import MARKUP, Page

# A broken formula for matplotlib, markup for a page, and code for a sentence.
HOSTILE = Verbatim("$\\nope_$ <img src=x> `a`")


@frozen(repr=False)
class Example(Shown):
    made: Document

    def document(self):
        return self.made


def everywhere(text):
    charts = [
        Chart(
            text,
            text,
            Axis(text),
            Axis(text),
            [Line(text, [0, 1], [0, 1]), Points("", [0], [1], names=[text])],
        ),
        Chart("Bars", marks=[Bars("", [text], [1])]),
    ]
    blocks = [Text(text), Facts([(text, text)]), Tabular([text], [[text]], "l", text), bulleted(text, [text])]
    summary = [*blocks, Listing(text), Listing(text, script=True)]
    return Example(
        Document(text, Banner("plain", text, text, [text]), summary, dict, lambda: [*summary, *charts])
    )


def test_text_lines_up_tables_and_leaves_out_what_is_empty():
    table = Tabular(["name", "fits"], [["a", "5"], ["longer", "1,200"]], "lr", "A note.")
    blocks = [Text(""), bulleted("Nothing", []), Section("Counts", [table], estimate=True), Text("After.")]
    shown = Example(Document("Title", Banner("open", "Headline", "A sentence."), blocks, dict))
    assert repr(shown).splitlines() == [
        "A sentence.",
        "",
        "Counts (estimates, with no guarantee):",
        "  name     fits",
        "  a           5",
        "  longer  1,200",
        "A note.",
        "",
        "After.",
    ]


def test_a_terminal_gets_sentences_broken_between_words_and_tables_whole():
    blocks = [bulleted("Next", ["one two three four"]), Tabular([], [["a cell", "another cell"]], "ll")]
    document = Document("Title", Banner("open", "Headline", "A rather long sentence."), blocks, dict)
    assert as_text(document, width=14).splitlines() == [
        *("A rather long", "sentence.", ""),
        *("Next:", "  - one two", "    three four", ""),
        "  a cell  another cell",
    ]


def test_json_is_strict():
    data = {
        "a": [np.float32(0.5), np.inf, np.nan],
        2: (Fraction(1, 4), np.int64(3), np.True_),
        "b": np.eye(1),
    }
    found = Example(Document("Title", None, [], lambda: data)).to_dict()
    assert (
        json.dumps(found, allow_nan=False) == '{"a": [0.5, null, null], "2": [0.25, 3, true], "b": [[1.0]]}'
    )


def test_users_text_stays_text_in_a_page_and_its_charts(tmp_path):
    shown = everywhere(HOSTILE)
    shown.report(tmp_path / "r.html", title=MARKUP, notes=MARKUP)
    page, fragment = Page(tmp_path / "r.html"), Page(shown._repr_html_())
    assert not {"img", "script", "code"} & {*page.tags, *fragment.tags}
    assert page.text.count(MARKUP) == 3
    # Two axes, a legend, a point and a bar.
    assert "".join(page.drawn).count(HOSTILE) == 5
    assert shown.plot()._repr_png_().startswith(b"\x89PNG")


def test_no_form_passes_on_characters_that_steer_or_reorder(tmp_path):
    shown = everywhere("a\x1b[2Jb\u202ec\x00\ud800")
    shown.report(tmp_path / "r.html", notes="\u202e\ud800")
    for text in (repr(shown), shown._repr_html_(), (tmp_path / "r.html").read_text(encoding="utf-8")):
        assert not set(text) & set("\x1b\u202e\x00\ud800")


def test_a_title_is_text(tmp_path):
    with pytest.raises(RequestError, match="title must be text, not int"):
        everywhere("a").report(tmp_path / "r.html", title=7)
