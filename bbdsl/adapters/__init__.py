"""The user's side of a run: tables, files and algorithms, behind `Dataset` and `Learner`."""
