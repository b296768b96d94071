"""Record requests, and the graph that they build."""
