"""For tools that read a script alone, which may leave values to its caller."""

from __future__ import annotations

from collections.abc import Mapping

from bbdsl.api.test import Test
from bbdsl.diagnostics.render import render
from bbdsl.errors import ScriptError
from bbdsl.syntax.formatter import format_script


def formatted(test: Test) -> str:
    """The script in the one layout. Raises if it has syntax or type errors."""
    if mistakes := test.checked.mistakes:
        raise ScriptError(render(mistakes, test.source, test.origin))
    return format_script(test.script)


def filled_in(test: Test, samples: Mapping[str, object]) -> Test:
    """The test with those of the sample values that it leaves to its caller. It keeps its own values."""
    wanted = {name: samples[name] for name in test.checked.missing if name in samples}
    return test.with_values(wanted) if wanted else test
