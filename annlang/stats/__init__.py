"""Statistics on votes. Pure functions of arrays."""
