"""Small parts that every layer uses: time, spans, pictures, geometry, options and files."""
