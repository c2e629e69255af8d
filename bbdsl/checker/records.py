"""The fields of a `{ }` record."""

from collections.abc import Collection

from bbdsl.checker.context import Context
from bbdsl.diagnostics import Code, Label
from bbdsl.syntax import nodes


def fields_of(
    context: Context, record: nodes.Record, owner: str, known: Collection[str]
) -> dict[str, nodes.Field | nodes.Stop]:
    """The entries by name, in written order, without those that are unknown or repeated."""
    fields: dict[str, nodes.Field | nodes.Stop] = {}
    for entry in record.entries:
        name = "stop" if isinstance(entry, nodes.Stop) else entry.name.text
        if name not in known:
            hint = context.suggest_field(name, known)
            context.report(Code.BAD_FIELD, entry.span, f"`{owner}` has no field `{name}`.", hint)
        elif name in fields:
            earlier = Label(fields[name].span, "first given here")
            context.report(
                Code.DUPLICATE_NAME, entry.span, f"`{name}` is given twice.", "Remove one.", earlier
            )
        else:
            fields[name] = entry
    return fields
