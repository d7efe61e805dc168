# make && bora run wordcount.yaml < words.txt
config:
  bora.time.inputs: {lines: code}
  bora.time.loops:
    flow: {bolts: [count], feedback: {count: exchange}}

spouts:
  - id: lines
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [["bora:lines"], [line]]

bolts:
  - id: count
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[./wordcount.so, count], [epoch, word, count]]
    configMethods:
      - {name: setNamedStream, args: [exchange, [stage, changes]]}
    parallelism: 2

  - id: print
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [["bora:jsonl"]]

streams:
  - {from: lines, to: count, grouping: {type: SHUFFLE}}
  - {from: count, to: count, grouping: {type: DIRECT, streamId: exchange}}
  - {from: count, to: print, grouping: {type: SHUFFLE}}
