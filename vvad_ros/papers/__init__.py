"""The systems of the two papers that docs/papers.md describes, and their comparison."""
