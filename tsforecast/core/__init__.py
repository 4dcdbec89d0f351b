"""The panel, the contract that every model keeps, and predictive distributions."""
