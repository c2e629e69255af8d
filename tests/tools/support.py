from click.testing import CliRunner

from bbdsl.cli import main
from bbdsl.diagnostics.explanations import base_script

PROVED = base_script()
UNTIDY = PROVED.replace(" = ", "=")
OPEN_ENDED = PROVED.replace("n = 20", "n")
UNPROVED = PROVED.replace("fresh_seed()", "0.5")
MISTYPED = UNTIDY.replace("drop(rows)", "drop(n)")


def bbdsl_command(*arguments, stdin=None):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], input=stdin)
