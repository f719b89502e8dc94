"""Replay, reports, explanations and evaluation."""
