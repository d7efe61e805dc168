name: source
config:
  e2e.spouts: 3
topologySource:
  className: e2e.flux.Parts$Source
  constructorArgs: [words]
  methodName: make
