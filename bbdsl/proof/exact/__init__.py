"""The exact chance to certify, by dynamic programming over a script's counters.

The flow analysis shows that each comparison of a pair is an independent coin with one unknown rate.
This package then runs the script on all its reachable states at once, as arrays, and adds up the paths
that certify. The result is a polynomial in that rate.
"""
