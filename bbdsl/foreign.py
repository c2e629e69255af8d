"""The user's own objects. They share no type, so what each can do is found out when it is used."""

from typing import Any

# An array, a frame, a series, a sparse matrix or a list, as docs/data.md lists them.
Table = Any
# An object with a `fit` method, or whatever a fit has made.
Estimator = Any
