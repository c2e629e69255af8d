"""Estimators that are stable by construction. docs/stabilized.md has the proof that they follow."""
