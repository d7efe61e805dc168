"""Benchmarks of Bora beside Apache Storm. docs/performance.md describes the method."""
