"""The old way into `refusal`, until api/refusals.py goes."""

from bbdsl.planning.refusal import refusal, shortfalls


class Search:
    def __init__(self, script):
        self.needs, self.refusal = shortfalls(script), lambda: refusal(script)
