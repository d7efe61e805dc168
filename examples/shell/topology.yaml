# A word count in Python that needs no JVM and no library:  bora run examples/shell/topology.yaml
name: words

config:
  topology.max.spout.pending: 100

spouts:
  - id: sentences
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs:
      - [python3, sentences.py]   # the command, which starts in resources/
      - [sentence]                # the fields that it emits

bolts:
  - id: split
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs:
      - [python3, split.py]
      - [word]

  - id: count
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs:
      - [python3, count.py]
    parallelism: 2

streams:
  - from: sentences
    to: split
    grouping:
      type: SHUFFLE

  - from: split
    to: count
    grouping:
      type: FIELDS
      args: [word]
