"""Black-box tests of algorithmic stability: write one, check it, and run it on your algorithm and data."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bbdsl.errors import AlgorithmError as AlgorithmError
from bbdsl.errors import DataError as DataError
from bbdsl.errors import Error as Error
from bbdsl.errors import EvaluationError as EvaluationError
from bbdsl.errors import FitError as FitError
from bbdsl.errors import HopelessError as HopelessError
from bbdsl.errors import JournalError as JournalError
from bbdsl.errors import LimitError as LimitError
from bbdsl.errors import RequestError as RequestError
from bbdsl.errors import RunError as RunError
from bbdsl.errors import ScriptError as ScriptError
from bbdsl.version import __version__ as __version__

if TYPE_CHECKING:
    from bbdsl.algorithms.command import Command as Command
    from bbdsl.api.analysis import Analysis as Analysis
    from bbdsl.api.asserting import assert_stable as assert_stable
    from bbdsl.api.auditing import Audit as Audit
    from bbdsl.api.certifying import certify as certify
    from bbdsl.api.comparing import compare as compare
    from bbdsl.api.demo import adult as adult
    from bbdsl.api.diagnosing import diagnose as diagnose
    from bbdsl.api.estimating import estimate as estimate
    from bbdsl.api.planning import Plan as Plan
    from bbdsl.api.planning import plan as plan
    from bbdsl.api.results import Comparison as Comparison
    from bbdsl.api.results import Diagnosis as Diagnosis
    from bbdsl.api.results import Estimate as Estimate
    from bbdsl.api.results import Result as Result
    from bbdsl.api.results import Simulation as Simulation
    from bbdsl.api.test import Test as Test
    from bbdsl.api.test import load as load
    from bbdsl.api.test import parse as parse
    from bbdsl.api.verifying import replay as replay
    from bbdsl.api.verifying import verify as verify
    from bbdsl.certificates.certificate import Certificate as Certificate
    from bbdsl.data.files.options import ReadOptions as ReadOptions
    from bbdsl.data.files.reading import read_table as read_table
    from bbdsl.runtime.fits import RoundError as RoundError
    from bbdsl.stabilized.estimators import StabilizedClassifier as StabilizedClassifier
    from bbdsl.stabilized.estimators import StabilizedRegressor as StabilizedRegressor
    from bbdsl.stats.ceiling import power_ceiling as power_ceiling

# Each name's module is imported on first use, so that the command line starts at once.
_EXPORTS = {
    "Analysis": "api.analysis",
    "Audit": "api.auditing",
    "Certificate": "certificates.certificate",
    "Command": "algorithms.command",
    "Comparison": "api.results",
    "Diagnosis": "api.results",
    "Estimate": "api.results",
    "Plan": "api.planning",
    "ReadOptions": "data.files.options",
    "Result": "api.results",
    "RoundError": "runtime.fits",
    "Simulation": "api.results",
    "StabilizedClassifier": "stabilized.estimators",
    "StabilizedRegressor": "stabilized.estimators",
    "Test": "api.test",
    "adult": "api.demo",
    "assert_stable": "api.asserting",
    "certify": "api.certifying",
    "compare": "api.comparing",
    "diagnose": "api.diagnosing",
    "estimate": "api.estimating",
    "load": "api.test",
    "parse": "api.test",
    "plan": "api.planning",
    "power_ceiling": "stats.ceiling",
    "read_table": "data.files.reading",
    "replay": "api.verifying",
    "verify": "api.verifying",
}


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext bbdsl` adds the `%%bbt` cell magic."""
    shell.register_magics(import_module("bbdsl.api.magic").BbtMagics)


if not TYPE_CHECKING:
    __all__ = sorted([*_EXPORTS, *(name for name in tuple(globals()) if name.endswith("Error"))])

    def __getattr__(name: str) -> Any:
        if name not in _EXPORTS:
            raise AttributeError(f"module 'bbdsl' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"bbdsl.{_EXPORTS[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
