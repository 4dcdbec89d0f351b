"""What every layer may use: array idioms, compiled kernels, errors, limits and notes."""

VERSION = "0.1.0"
