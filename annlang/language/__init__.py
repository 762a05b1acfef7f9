"""Parse, check and plan a study. No numerics happen here."""
