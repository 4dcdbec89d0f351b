"""scikit-learn estimators for ordinary tables, and so for windows. Rows are taken to be in time order."""
