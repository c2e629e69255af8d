"""`bbdsl certify`."""

from __future__ import annotations

from typing import Unpack

import click

from bbdsl.cli import output
from bbdsl.cli.compare import compare_models
from bbdsl.cli.execution import call, fitting_command, verdict_options
from bbdsl.cli.inputs import table_options
from bbdsl.cli.options import Given, claim_options


@fitting_command("certify", several=True)
@claim_options
@click.option("--show-script", is_flag=True, help="Print the script that ran, and the verdict on stderr.")
@table_options
@verdict_options
def command(show_script: bool, check_repeat: bool, **given: Unpack[Given]) -> int:
    """Certify the model of this table or, with -n, an algorithm on N fresh rows. There is no script to write.

    \b
    Examples:
      bbdsl certify --algorithm sklearn.linear_model:Ridge --param alpha=10 \\
          --data table.csv --target price --relative --epsilon 2% --report price.html
      bbdsl certify --algorithm model.py:pipeline --data loans.csv --target default \\
          --holdout test.csv --groups customer --threshold 0.2
    """
    from bbdsl.api.certifying import certify

    if len(given["algorithm"] or ()) > 1:
        if show_script or given["journal"] or given["by"] or check_repeat:
            raise click.UsageError(
                "Several algorithms are compared, with no --show-script, --journal, --by or --check-repeat."
            )
        return compare_models(given)
    result = call(certify, given, check_repeat=check_repeat)
    if not show_script:
        output.show(given, result)
    elif given["as_json"]:
        output.say_json(result.to_dict() | {"source": result.script})
    else:
        output.note(repr(result))
        output.say(result.script.rstrip())
    return output.conclude(given, result, passed=result.certified)
