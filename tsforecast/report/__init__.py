"""The verdict on a backtest, and its HTML report."""
