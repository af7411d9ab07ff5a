"""Reading pictures from files, bags and cameras, and writing results."""
