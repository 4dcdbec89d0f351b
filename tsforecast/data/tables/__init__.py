"""Where pandas meets the panel: the caller's tables are validated on the way in and rebuilt on the way out."""
