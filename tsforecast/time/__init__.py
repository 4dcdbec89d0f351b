"""Time: the axis of regular steps, calendars, and how both are worked out from the data."""
