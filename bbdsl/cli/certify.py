"""`bbdsl certify`."""

from __future__ import annotations

from typing import Any

import click

from bbdsl.cli.claim_options import claim_arguments, claim_options
from bbdsl.cli.compare import compare_models
from bbdsl.cli.execution import arguments, conclude, fit_options, verdict_options
from bbdsl.cli.inputs import by_option, input_options, table_options
from bbdsl.cli.sections import SectionedCommand


@click.command("certify", cls=SectionedCommand)
@claim_options
@click.option("--show-script", is_flag=True, help="Print the script that ran, and the verdict on stderr.")
@input_options(several=True)
@table_options
@by_option
@fit_options
@verdict_options
def command(show_script: bool, **given: Any) -> int:
    """Certify the model of this table or, with -n, an algorithm on N fresh rows. There is no script to write.

    \b
    Examples:
      bbdsl certify --algorithm sklearn.linear_model:Ridge --param alpha=10 \\
          --data table.csv --target price --relative --epsilon 2% --report price.html
      bbdsl certify --algorithm model.py:pipeline --data loans.csv --target default \\
          --holdout test.csv --groups customer --threshold 0.2
    """
    from bbdsl.api.certifying import certify

    if len(given["algorithm"]) > 1:
        if show_script or given["journal"] or given["by"] or given["check_repeat"]:
            raise click.UsageError(
                "Several algorithms are compared, with no --show-script, --journal, --by or --check-repeat."
            )
        return compare_models(given)
    with arguments(given) as found:
        result = certify(**claim_arguments(given), **found)
    return conclude(result, given, show_script)
