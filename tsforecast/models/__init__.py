"""The forecasting models, a file each."""
