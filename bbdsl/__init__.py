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
    from bbdsl.api.asserting import assert_stable as assert_stable
    from bbdsl.api.certifying import certify as certify
    from bbdsl.api.demo import adult as adult
    from bbdsl.api.estimating import Estimate as Estimate
    from bbdsl.api.estimating import estimate as estimate
    from bbdsl.api.simulating import Simulation as Simulation
    from bbdsl.api.test import Test as Test
    from bbdsl.api.test import load as load
    from bbdsl.api.test import parse as parse
    from bbdsl.api.verifying import replay as replay
    from bbdsl.api.verifying import verify as verify
    from bbdsl.audit.result import Audit as Audit
    from bbdsl.data.files.reading import ReadOptions as ReadOptions
    from bbdsl.data.files.reading import read_table as read_table
    from bbdsl.planning.analysis import Analysis as Analysis
    from bbdsl.planning.plan import Plan as Plan
    from bbdsl.planning.plan import plan as plan
    from bbdsl.results.run import Result as Result
    from bbdsl.runtime.fits import RoundError as RoundError
    from bbdsl.stats.ceiling import power_ceiling as power_ceiling

# Each name's module is imported on first use, so that the command line starts at once.
_EXPORTS = {
    "Analysis": "planning.analysis",
    "Audit": "audit.result",
    "Command": "algorithms.command",
    "ReadOptions": "data.files.reading",
    "Estimate": "api.estimating",
    "Plan": "planning.plan",
    "Result": "results.run",
    "RoundError": "runtime.fits",
    "Simulation": "api.simulating",
    "Test": "api.test",
    "adult": "api.demo",
    "assert_stable": "api.asserting",
    "certify": "api.certifying",
    "estimate": "api.estimating",
    "load": "api.test",
    "parse": "api.test",
    "plan": "planning.plan",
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
