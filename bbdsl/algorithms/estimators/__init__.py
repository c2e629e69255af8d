"""Objects with `fit` and `predict`: their clones, seeds and weights, and what boosters need."""
