"""Scoring a method's results against an export, as docs/evaluation.md describes it."""
