"""Forecasts and backtests on the partitions of a Dask DataFrame. Imported only when one is passed."""
