"""A journal must not answer for code that was edited, however the algorithm reaches that code."""

import subprocess
import sys

import pytest

STYLES = {
    "an import inside the function": "def fit():\n    from package.model import level\n    return level()\n",
    "a submodule": "import package.model\ndef fit():\n    return package.model.level()\n",
    "an import of an import": "def fit():\n    import outer\n    return outer.model.level()\n",
}
PRINT = "from bbdsl.algorithms.copying.identity import fingerprint\nprint(fingerprint(fit))\n"


@pytest.mark.parametrize("style", STYLES)
def test_an_edit_to_imported_code_changes_the_fingerprint(style, tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "__init__.py").touch()
    (tmp_path / "outer.py").write_text("from package import model\n")
    (tmp_path / "main.py").write_text(STYLES[style] + PRINT)

    def fingerprint(level):
        (tmp_path / "package" / "model.py").write_text(f"def level():\n    return {level}\n")
        return subprocess.check_output([sys.executable, "-B", "main.py"], cwd=tmp_path)

    assert fingerprint(1) == fingerprint(1) != fingerprint(2)
