# make && bora run distinct.yaml < words.txt
config:
  bora.time.inputs: {lines: code}

spouts:
  - id: lines
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [["bora:lines"], [line]]

bolts:
  - id: split
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[./distinct.so, split], [epoch, word]]

  - id: count
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[./distinct.so, count]]
    configMethods:
      - {name: setNamedStream, args: [distinct, [epoch, word]]}
      - {name: setNamedStream, args: [counts, [epoch, word, count]]}
    parallelism: 2

  - id: print
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [["bora:jsonl"]]

streams:
  - {from: lines, to: split, grouping: {type: SHUFFLE}}
  - {from: split, to: count, grouping: {type: FIELDS, args: [word]}}
  - {from: count, to: print, grouping: {type: SHUFFLE, streamId: distinct}}
  - {from: count, to: print, grouping: {type: SHUFFLE, streamId: counts}}
