"""Speed beside other libraries (`python -m benchmarks`) and accuracy (`python -m benchmarks.accuracy`)."""
