"""Power, feasibility and plans. No certificate rests on this package."""
