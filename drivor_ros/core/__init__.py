"""Records, settings, profiles and geometry: what every other package shares."""
