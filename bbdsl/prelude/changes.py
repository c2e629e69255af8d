"""The claim's change, and the fixed table that a claim may be about."""

from __future__ import annotations

from bbdsl.prelude.builtin import Effect, builtin
from bbdsl.prelude.host import Host, RoundValue
from bbdsl.rows import OWN_SEED, Changed, Rows


@builtin("table", "This table", "() -> rows", effect=Effect.READS_TABLE, reserved=False)
def table(host: Host) -> Rows:
    """All the training rows, in the user's order. Written without brackets, and only with `scope = table`."""
    return host.table()


@builtin("holdout", "This table", "() -> points", effect=Effect.READS_TABLE, reserved=False)
def holdout(host: Host) -> Rows:
    """All the holdout points. Written without brackets, and only with `scope = table`."""
    return host.holdout()


@builtin("own_seed", "This table", "() -> real", effect=Effect.READS_TABLE, reserved=False)
def own_seed() -> float:
    """As a round's seed, it keeps the seeds that the user gave the algorithm. Written without brackets."""
    return OWN_SEED


TABLE_NAMES = (table.name, holdout.name, own_seed.name)


@builtin("fresh_change", "Changes", "(of: round) -> change", effect=Effect.DRAWS_CHANGE, reserved=False)
def fresh_change(host: Host, of: RoundValue) -> Changed:
    """The claim's change, drawn afresh and made to a full round. Refit on its `.data` with its `.seed`."""
    return host.fresh_change(of)


@builtin("next_change", "Changes", "(of: round) -> change", effect=Effect.TAKES_CHANGE, reserved=False)
def next_change(host: Host, of: RoundValue) -> Changed:
    """The next of the table's `change_count` changes, for a `census`. Past the last, the test stops."""
    return host.next_change(of)
