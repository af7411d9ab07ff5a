"""Late fusion of faces and voice, and the turns that follow from it."""
