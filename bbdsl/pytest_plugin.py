"""Collects each .bbt file as a test that passes if the script is proved.

pytest imports this in every run, so the rest of bbdsl is imported only once a script is found.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini(
        "bbdsl_values", "NAME=VALUE for values that .bbt scripts leave to their caller", type="linelist"
    )


def pytest_configure(config: pytest.Config) -> None:
    # pytest 6 refuses to start with a hook that takes `file_path`, so it is left without this one.
    if hasattr(pytest, "version_tuple"):
        config.pluginmanager.register(_ScriptCollector())


class _ScriptCollector:
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        return ScriptFile.from_parent(parent, path=file_path) if file_path.suffix == ".bbt" else None


class ScriptFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ScriptCheck.from_parent(self, name="check")


class ScriptCheck(pytest.Item):
    def runtest(self) -> None:
        from bbdsl.api.editing import filled_in
        from bbdsl.api.test import load
        from bbdsl.diagnostics.render import render

        pairs = (line.partition("=") for line in self.config.getini("bbdsl_values"))
        test = filled_in(load(self.path), {name.strip(): value.strip() for name, _, value in pairs})
        if test.checked.missing and not test.checked.mistakes:
            wanted = ", ".join(test.checked.missing)
            pytest.skip(f"Not proved: it leaves {wanted} to its caller. Give sample values in bbdsl_values.")
        analysis = test.check()
        found = render(analysis.diagnostics, test.source, test.origin)
        if analysis.errors or not analysis.proved:
            pytest.fail(found or repr(analysis), pytrace=False)
        if found:
            self.warn(pytest.PytestWarning(found))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: object = None) -> str:
        from bbdsl.errors import Error

        expected = isinstance(excinfo.value, Error | pytest.fail.Exception)
        return str(excinfo.value if expected else super().repr_failure(excinfo))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"bbdsl check {self.path.name}"
