"""Says why user code failed and, for the failures that small samples often cause, what to do."""

from __future__ import annotations

import re
import traceback

from bbdsl.algorithms.column_kinds import category_columns, date_columns
from bbdsl.algorithms.installed import is_library
from bbdsl.foreign import Table
from bbdsl.phrases import listed

# The first pattern that matches gives the fix.
_FIXES = {
    r"unknown categor|previously unseen labels": (
        "The evaluation points hold a category that these training rows lack, as small samples often do. "
        'Use OneHotEncoder(handle_unknown="ignore"), or OrdinalEncoder(handle_unknown="use_encoded_value", '
        "unknown_value=-1)."
    ),
    r"does not match any of the expected levels|mismatching levels|category not in the training set": (
        "The evaluation points hold a category that these training rows lack, as small samples often do. "
        "List all the levels yourself, as in C(name, levels=[...]) or a CategoricalDtype, or use a larger n."
    ),
    r"shapes .* not aligned": (
        "The evaluation points have other columns than the training rows. With statsmodels, write "
        'add_constant(X, has_constant="add"), since a few points often share a value.'
    ),
    r"feature names should match|feature_names mismatch": (
        "The evaluation points have other columns than the training rows. With get_dummies, that happens "
        'when either holds a category that the other lacks. Use OneHotEncoder(handle_unknown="ignore").'
    ),
    r"(destination|array|buffer source array) is read-only": (
        "Fits share the large arrays that lie outside the algorithm, so none may write into one. Make the "
        "array inside the fit, or copy it there."
    ),
    r"All features are either constant or ignored|All train targets are equal": (
        "In these training rows every feature, or the target, has only one value. Use a larger n."
    ),
    r"least populated class|cannot be greater than the number of members"
    r"|only 1 sample in class|less than \d+ examples for at least one class": (
        "These training rows, or a fold of them, hold too few rows of some class. Use a larger n or "
        "fewer folds."
    ),
    r"Singular matrix|Perfect separation|not positive definite|ill.defined|not full rank": (
        "These training rows do not determine the model: a column is constant or repeats others, or it "
        "separates the classes. Use a larger n, fewer columns or a penalty."
    ),
    r"DateTime64DType|datetime64|Timestamp|timedelta64|datetime\.date": (
        "The table has columns of dates that this algorithm cannot read. Turn them into numbers in a "
        "pipeline, or leave them out (--exclude NAME)."
    ),
    r"could not convert string|dtypes must be int, float|dtypes for data must be|non-numeric data": (
        "The table has text columns that this algorithm cannot read. Put an encoder before it in a "
        "pipeline, leave them out (--exclude NAME), or for a booster inside your own function make them "
        "categories (--column-type NAME=category)."
    ),
    r"at least 2 classes|greater than one; got 1 class|only one class|contains? 1 class"
    r"|only one unique value|more than 1 class": (
        "These training rows hold only one class, which this algorithm cannot fit. Stability is about "
        "every sample of n rows, so use a larger n, or an algorithm that predicts that class then."
    ),
    r"Invalid classes inferred": (
        "XGBoost needs the labels 0, 1, ... with no gap, and a sample may lack a class. Give the estimator "
        "itself, or code the labels inside your function."
    ),
    r"Input (X )?contains NaN": (
        "The table has missing cells that this algorithm cannot use. Put a SimpleImputer before it in a "
        "pipeline, or leave those columns out (--exclude NAME)."
    ),
    r"instance is not fitted yet|expected to be a fitted estimator": (
        "Each fit starts from an unfitted copy. Wrap a part that should stay fitted in "
        "sklearn.frozen.FrozenEstimator."
    ),
    r"Unknown label type": "This is a classifier, but the target holds continuous numbers. Use a regressor.",
    r"n_neighbors <= n_samples|0 sample\(s\)|minimum of \d+ is required|should be >= n_clusters"
    r"|n_components=\d+ must be between|greater than the number of samples": (
        "The algorithm needs more training rows than this round gave it. The reduced fit has n − 1 rows."
    ),
    r"Expected 2D array|Expected a 2-dimensional": (
        "Give X as a table of one column: X.to_frame() for a series, X.reshape(-1, 1) for an array."
    ),
    r"special JSON characters|feature_names must be string": (
        "This library does not accept some characters in column names. Rename those columns."
    ),
    r"Sparse data was passed|dense data is required": (
        "This algorithm needs a dense table. Use X.toarray(), or OneHotEncoder(sparse_output=False)."
    ),
}
_RARE_CLASS = (
    "The sampler looks for neighbours within the rarest class, and these training rows hold too few of "
    "that class. Use a larger n, fewer neighbours (k_neighbors), or class weights in its place."
)


def explain(error: BaseException, X: Table = None) -> str:
    """`X` is the table that the code was given."""
    if isinstance(error, SystemExit):
        return f"it called sys.exit({error.code!r}).{_place(error)}"
    text = str(error).strip()
    fix = next((fix for pattern, fix in _FIXES.items() if re.search(pattern, text, re.IGNORECASE)), "")
    if "n_neighbors" in text and _passed_through(error, "imblearn.over_sampling"):
        fix = _RARE_CLASS
    if "--exclude" in fix and "NaN" not in text:
        fix += _columns_that_are_no_numbers(X)
    cause = f"{type(error).__name__}: {text[:600]}" if text else type(error).__name__
    return cause + _place(error) + (f"\n{fix}" if fix else "")


def _columns_that_are_no_numbers(X: Table) -> str:
    kinds = {"Text or categories": category_columns(X)[0], "Dates": date_columns(X)}
    return "".join(f" {kind}: {listed(list(map(str, names)))}." for kind, names in kinds.items() if names)


def _passed_through(error: BaseException, package: str) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(str(frame.f_globals.get("__name__")).startswith(package) for frame, _ in frames)


def _place(error: BaseException) -> str:
    """The innermost line of the user's own code that the error passed through, if there is one."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        module, code = frame.f_globals.get("__name__"), frame.f_code
        if module and not is_library(module):
            # Code that was sent to a worker has lost its file's name, which its globals still hold.
            file = code.co_filename
            file = str(frame.f_globals.get("__file__", file)) if file == "<dynamic-code>" else file
            return f"\n  at {file}:{line}, in {code.co_name}"
    return ""
