"""Pure mathematics: ceilings, evidence and intervals. Nothing here knows the language."""
