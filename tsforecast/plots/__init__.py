"""Plots of plain tables and arrays, in one style. matplotlib loads on first use."""
