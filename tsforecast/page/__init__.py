"""What the forecast page and the backtest report share. It takes plain data, and knows of no model."""
