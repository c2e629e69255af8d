"""What a certificate says: a scope, a change and a measure, with ε, δ and α.

Each trial draws a change, refits, and observes the share of points that moved under the measure. That
share has the mean δ*, whatever the claim, so evidence, budgets and journals need not know which it is.
"""
