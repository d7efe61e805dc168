"""Builds topology jars and runs them on private clusters, for the demo, the tests and the benchmarks."""
