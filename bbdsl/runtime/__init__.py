"""Runs checked programs: the interpreter, its budgets, its back ends and its journal.

Nothing is imported here, so that a worker starts without the parser and the checker.
"""
