"""What every chart is drawn with. Nothing here knows of studies."""
