"""Smoothing, seasons, decomposition and windows."""
