"""The flow analysis: runs a program on descriptions of values, to find its clean trials and its cost.

The argument, in short. Picture the run with every stop rule, budget and pool end ignored. The real run
is a prefix of it and `rejects` never reverts, so it is enough that the pictured run keeps each level.
There, each value carries a *taint*: the rows and seeds on whose values it depends, through data or
through control. An observation is clean when it is at least a weighted average of pairs' `unstable`,
and the rows and seeds of those pairs are outside the taint of the weights, of the pairs' layout, of the
conditions around the `observe`, and of all earlier observations. They are then independent of all that,
so the observation's mean, given the past, is at least δ*.
"""
