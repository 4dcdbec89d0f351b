"""The panel, its time axis, the model contract and errors. Imports nothing else from the package."""
