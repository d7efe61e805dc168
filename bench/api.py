"""The api suite: the layers that Storm builds on its spouts and bolts."""

from bench import drpc, window

WORKLOADS = [
    window.WORKLOAD,
    drpc.WORKLOAD,
]
