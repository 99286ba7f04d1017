"""Tells loopcraft what the Python processes of a gate load, and how their tests end."""
