"""The api suite: the layers that Storm builds on its spouts and bolts."""

from bench import drpc, trident, window

WORKLOADS = [
    drpc.WORKLOAD,
    trident.WORKLOAD,
    window.WORKLOAD,
]
