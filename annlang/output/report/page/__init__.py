"""The parts of report.html, and the file itself."""
