"""The `%%bbt` cell magic, which `%load_ext bbdsl` adds."""

from __future__ import annotations

from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring

from bbdsl.api.test import Test, parse
from bbdsl.errors import Error
from bbdsl.syntax import nodes


@magics_class
class BbtMagics(Magics):
    @magic_arguments()
    @argument("words", nargs="*", metavar="[VARIABLE] NAME=VALUE", help="The variable, and header values.")
    @argument("--at", type=float, help="The true instability for the power figures.")
    @no_var_expand
    @cell_magic
    def bbt(self, line: str, cell: str) -> Any:
        """Defines a test from the cell, and shows its analysis: `%%bbt my_test n=200 epsilon=0.5`.

        Without a variable, the test is stored under the name in its `test` line.
        """
        assert self.shell is not None
        given, namespace = parse_argstring(self.bbt, line), self.shell.user_ns
        names = [word for word in given.words if "=" not in word]
        if len(names) > 1 or not all(name.isidentifier() for name in names):
            raise UsageError("Write %%bbt VARIABLE NAME=VALUE ..., with at most one variable.")
        try:
            test = parse(cell, dict(word.split("=", 1) for word in given.words if "=" in word))
            analysis = test.check(given.at)
        except Error as error:
            raise UsageError(str(error)) from None
        own = [node.name.text for node in test.script.statements if isinstance(node, nodes.Title)]
        if not names and own and not isinstance(namespace.get(own[0], test), Test):
            raise UsageError(f"{own[0]} already holds something else. Name a variable: %%bbt my_test")
        # A script with errors is stored too, or later cells would run the one that it was meant to replace.
        for name in (names or own)[:1]:
            namespace[name] = test
        return analysis
