"""The fitted model: predict, save, load."""
