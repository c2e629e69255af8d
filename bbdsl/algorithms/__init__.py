"""The user's algorithm, behind `Learner`."""
