# make && bora run topology.yaml
#
# ./wordcount.so runs inside the worker. Write ./wordcount for a child process, which Apache Storm can run too.
name: c-wordcount

config:
  topology.max.spout.pending: 5000

spouts:
  - id: lines
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[./wordcount.so, lines, input.txt], [line]]

bolts:
  - id: split
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[./wordcount.so, split], [word]]

  - id: count
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[./wordcount.so, count], [word, count]]
    parallelism: 2

  - id: print
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [["bora:jsonl"]]

streams:
  - {from: lines, to: split, grouping: {type: SHUFFLE}}
  - {from: split, to: count, grouping: {type: FIELDS, args: [word]}}
  - {from: count, to: print, grouping: {type: SHUFFLE}}
