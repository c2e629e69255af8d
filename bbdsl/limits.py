"""The stated limits. Past one of them a script is refused, or its proof is given up."""

SCRIPT_CHARACTERS = 1_000_000
NESTING = 64
INTEGER_BITS = 100_000
LIST_LENGTH = 2_000_000
ROWS_LENGTH = 20_000_000
STEPS_WITHOUT_A_ROUND = 2_000_000
SYNTAX_ERRORS = 20

FLOW_STEPS = 400_000
EXACT_TRIALS = 5_000
EXACT_STATES = 100_000
EXACT_STATE_VISITS = 12_000_000
# For `exhaustive` evidence: the training sets, up to order, times the cells of the space.
SEARCH_COUNTS = 5_000_000

# A run's record keeps this much detail. Past it the run goes on, and only the totals are kept.
RECORDED_ROUNDS = 500_000
RECORDED_COMPARISONS = 500_000
RECORDED_DISTANCES = 4_000_000
RECORDED_FAILURES = 1_000
JOBS = 1_024

# The most work of an audit at effort 1, in rounds.
AUDIT_ROUNDS = 1_400_000
AUDIT_EFFORT = 10_000
SIMULATED_RUNS = 10_000_000
