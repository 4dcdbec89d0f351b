"""Values and tables as JSON and raw arrays, in one checked file. docs/model-files.md describes the format."""
