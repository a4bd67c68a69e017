"""Judging a model against its views, and naming the cause of a misfit that the data supports."""
