# Checkpoints have to pass through the shell bolt.
name: stateful
spouts:
  - id: script
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[python3, spout.py], [word]]
bolts:
  - id: relay
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[python3, bolt.py], [word]]
  - {id: state, className: e2e.flux.Parts$Stateful}
streams:
  - {from: script, to: relay, grouping: {type: SHUFFLE}}
  - {from: relay, to: state, grouping: {type: FIELDS, args: [word]}}
