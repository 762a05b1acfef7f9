"""What a run found: its figures, tables and notes."""
