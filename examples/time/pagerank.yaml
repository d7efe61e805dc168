# make && bora run pagerank.yaml < edges.txt
config:
  bora.time.inputs: {lines: code}
  bora.time.loops:
    flow: {bolts: [pagerank], feedback: {pagerank: exchange}}

spouts:
  - id: lines
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [["bora:lines"], [line]]

bolts:
  - id: pagerank
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[./pagerank.so, pagerank], [epoch, node, rank, change]]
    configMethods:
      - {name: setNamedStream, args: [exchange, [stage, changes]]}
    parallelism: 2

  - id: print
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [["bora:jsonl"]]

streams:
  - {from: lines, to: pagerank, grouping: {type: SHUFFLE}}
  - {from: pagerank, to: pagerank, grouping: {type: DIRECT, streamId: exchange}}
  - {from: pagerank, to: print, grouping: {type: SHUFFLE}}
