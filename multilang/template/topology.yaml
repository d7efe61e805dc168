# make && bora run topology.yaml
#
# A command that names components.so runs inside the worker. One that names ./components runs as a child
# process, which is restarted alone if it crashes, and which Apache Storm can run too.
name: @NAME@

config:
  topology.max.spout.pending: 5000

spouts:
  - id: words
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs:
      - [./components.so, words]   # a file in resources/, and one of its components
      - [word]                     # the fields that it emits

bolts:
  - id: count
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs:
      - [./components.so, count]
      - [word, count]
    parallelism: 2

  - id: print
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs:
      - ["bora:jsonl"]             # JSON Lines, to standard output; on a cluster, to the log

streams:
  - {from: words, to: count, grouping: {type: FIELDS, args: [word]}}
  - {from: count, to: print, grouping: {type: SHUFFLE}}
