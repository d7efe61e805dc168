"""Benchmarks of Bora beside Apache Storm. docs/benchmarks.md describes the method."""
