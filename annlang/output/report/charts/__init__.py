"""One function for each chart. It gives None where a study gives the chart no meaning."""
