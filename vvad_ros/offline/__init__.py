"""Running the detector over recordings, and writing or checking what it says."""
