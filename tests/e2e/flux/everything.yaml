# Every feature of Flux's language, for comparing Bora's reader with flux-core.
name: ${topology.name}

includes:
  - file: kept.yaml
  - file: overriding.yaml
    override: true

config:
  topology.max.spout.pending: ${pending}
  e2e.word: ${words[1]}
  e2e.variable: ${ENV-E2E_VARIABLE}
  e2e.greeting: "${greeting}"
  e2e.nested: {list: [1, 2.5, yes, null, "3"]}
  e2e.kept: main
  e2e.overridden: main

components:
  - id: plain
    className: &recorder e2e.flux.Parts$Recorder
  - id: coerced
    className: *recorder
    constructorArgs: [text, 7, 0.1, true, SECONDS]
  - id: made
    className: *recorder
    factory: of
    factoryArgs: [[a, b], [1, 2]]
  - id: window
    className: org.apache.storm.topology.base.BaseWindowedBolt$Count
    constructorArgs: [5]

spouts:
  - id: script
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs:
      - [python3, -u, spout.py, "it's a \\ $HOME # b", ""]
      - [word, "on"]
    configMethods:
      - name: setNamedStream
        args: [errors, [line]]
      - name: addComponentConfig
        args: [e2e.list, [1, two]]
    parallelism: 2
    numTasks: 4
    onHeapMemoryLoad: 32
    offHeapMemoryLoad: 16
    cpuLoad: 5
  - id: 007
    className: org.apache.storm.testing.TestWordSpout
    constructorArgs: [false]
    cpuLoad: 20

bolts:
  - id: recorder
    className: *recorder
    constructorArgs:
      - ref: coerced
      - reflist: [plain, made]
    properties:
      - {name: limit, value: 3}
      - {name: peer, ref: made}
      - {name: label, value: [x, 1]}
    configMethods:
      - {name: take, args: [1]}
      - {name: take, args: [5000000000]}
      - {name: take, args: [0.12345678901234566]}
      - {name: take, args: [{z: 1, a: [2], ref: no}]}
      - {name: takeAll, args: [{reflist: [made, undefined, coerced]}]}
    parallelism: 3
    onHeapMemoryLoad: 64
  - id: windowed
    className: e2e.flux.Parts$Windowed
    configMethods:
      - {name: withTumblingWindow, args: [{ref: window}]}
  - id: program
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[./program]]
    properties:
      - {name: defaultStream, value: [word]}
  - id: replaced
    className: *recorder
  - id: unfed
    className: *recorder

streams:
  - {from: script, to: recorder, grouping: {type: FIELDS, args: [on, word]}}
  - {from: script, to: recorder, grouping: {type: ALL, streamId: errors}}
  - {name: "", from: 007, to: recorder, grouping: {type: GLOBAL}}
  - {from: recorder, to: windowed, grouping: {type: LOCAL_OR_SHUFFLE}}
  - {from: program, to: windowed, grouping: {type: DIRECT}}
  - {from: program, to: replaced, grouping: {type: NONE}}
  - name: a custom grouping into a shell bolt
    from: recorder
    to: program
    grouping:
      type: CUSTOM
      customClass: {className: e2e.kit.ModuloGrouping, constructorArgs: [2]}

workerHooks:
  - id: hook
    className: e2e.flux.Parts$Hook
