"""Help for the commands that have dozens of options, under headings."""

from __future__ import annotations

import click

_OTHER = "Options"
_SECTIONS = {
    "The algorithm": "--algorithm --command --param --grid --output",
    "The table": "--data --target --columns --exclude --holdout --groups --sample-weight --unlabeled",
    "The claim": "-n --epsilon --relative --threshold --top-k --drop --change --delta --alpha --set",
    _OTHER: "",
    "The answer": "--report --title --notes --by --json --show-script",
    "Running the fits": "--seed --jobs --scheduler --timeout --failures --journal --no-journal",
    "Reading files (seldom needed)": "--separator --decimal --thousands --date-order --encoding --skip-rows "
    "--sheet --missing --column-type",
}


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        headings = {name: heading for heading, names in _SECTIONS.items() for name in names.split()}
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in _SECTIONS}
        for param in self.get_params(ctx):
            if record := param.get_help_record(ctx):
                sections[headings.get(param.opts[0], _OTHER)].append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
