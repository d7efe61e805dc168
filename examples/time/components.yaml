# make && bora run components.yaml < edges.txt
config:
  bora.time.inputs: {lines: code}
  bora.time.loops:
    flow: {bolts: [components], feedback: {components: exchange}}

spouts:
  - id: lines
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [["bora:lines"], [line]]

  - id: calls
    className: org.apache.storm.drpc.DRPCSpout
    constructorArgs: [component]

bolts:
  - id: components
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[./components.so, components, calls], [epoch, node, component, change]]
    configMethods:
      - {name: setNamedStream, args: [exchange, [stage, changes]]}
      - {name: setNamedStream, args: [answers, [result, return-info]]}
    parallelism: 2

  - id: print
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [["bora:jsonl"]]

  - id: reply
    className: org.apache.storm.drpc.ReturnResults

streams:
  - {from: lines, to: components, grouping: {type: SHUFFLE}}
  - {from: components, to: components, grouping: {type: DIRECT, streamId: exchange}}
  - {from: components, to: print, grouping: {type: SHUFFLE}}
  - {from: calls, to: components, grouping: {type: SHUFFLE}}
  - {from: components, to: reply, grouping: {type: SHUFFLE, streamId: answers}}
