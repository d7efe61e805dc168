"""The api suite: the layers that Storm builds on its spouts and bolts."""

from bench import drpc, kafka, trident, window

WORKLOADS = [
    drpc.WORKLOAD,
    kafka.WORKLOAD,
    trident.WORKLOAD,
    window.WORKLOAD,
]
