"""Folds, intervals, scores and significance. Knows the model contract, not the models."""
