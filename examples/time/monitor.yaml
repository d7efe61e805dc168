# make && bora run monitor.yaml
#
# The sensor `west` is cut off from epoch 8 to 28. The screen goes on after at most 2 s, and is then corrected.
# resources/archive.jsonl gets only what is final.
config:
  bora.time.inputs: {east: code, west: code}
  bora.availability.delay.millis: 2000
  bora.availability.bolts: {total: 2}
  monitor.period.millis: 250
  monitor.epochs: 36

spouts:
  - id: east
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[./monitor.so, sensor], [reading]]

  - id: west
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[./monitor.so, sensor, "8", "28"], [reading]]

bolts:
  - id: total
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[./monitor.so, total], [epoch, sensors, total, tentative]]
    configMethods:
      - {name: setNamedStream, args: [corrections, [notice, epoch]]}

  - id: screen
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [["bora:jsonl"]]

  - id: archive
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [["bora:jsonl", archive.jsonl]]

streams:
  - {from: east, to: total, grouping: {type: GLOBAL}}
  - {from: west, to: total, grouping: {type: GLOBAL}}
  - {from: total, to: screen, grouping: {type: GLOBAL}}
  - {from: total, to: screen, grouping: {type: ALL, streamId: corrections}}
  - {from: total, to: archive, grouping: {type: GLOBAL}}
