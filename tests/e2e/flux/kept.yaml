# Included by everything.yaml, whose own entries win.
name: ignored
config:
  e2e.kept: included
  e2e.added: included
bolts:
  - {id: recorder, className: no.such.Class}
  - {id: logger, className: org.apache.storm.flux.wrappers.bolts.LogInfoBolt}
streams:
  - {from: recorder, to: logger, grouping: {type: SHUFFLE}}
