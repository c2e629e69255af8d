"""The old path of `scenario`, until views/power_charts.py goes."""

from bbdsl.planning.scenario import BETTING, BINOMIAL, KIM_BARBER, MOST

__all__ = ["BETTING", "BINOMIAL", "KIM_BARBER", "MOST"]
