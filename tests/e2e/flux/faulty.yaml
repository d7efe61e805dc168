# Each comment gives part of the problem that `bora check` must report on that line.
name: fault.y  # the topology name 'fault.y' is not valid
config:
  topology.wokers: 2  # did you mean 'topology.workers'?
  topology.message.timeout.secs: soon  # topology.message.timeout.secs
  topology.kryo.register: [no.such.Record]  # the class no.such.Record is not in the topology's jar
  topology.auto.task.hooks: [java.lang.String]  # java.lang.String is not a org.apache.storm.hooks.ITaskHook
components:
  - {id: thread, className: java.lang.Thread}
  - {id: oneWay, className: e2e.flux.Parts$OneWay}
  - {id: absent, className: no.such.Bean}  # the class no.such.Bean is not in the topology's jar
spouts:
  - {id: words, className: org.apache.storm.testing.TestWordSpout, constructorArgs: ["false"]}
  - {id: text, className: java.lang.String}  # expected an IRichSpout, found java.lang.String
  - id: alien  # needs the program no-such-interpreter, which is not on the PATH
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[no-such-interpreter, journal.py], [word]]
  - id: twice  # declares field 'word' twice
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[python3, journal.py], [word, word]]
bolts:
  - {id: a, className: &it e2e.flux.Parts$Recorder, constructorArgs: [1]}  # expected () or (Recorder, List) or
  - {id: b, className: *it, configMethods: [{name: explode}]}  # IllegalStateException: no fuse (at Parts.java
  - {id: c, className: *it, properties: [{name: limt, value: 1}]}  # choose from setLimit, setPeer
  - {id: d, className: *it, properties: [{name: label, ref: thread}]}  # java.lang.Thread, which is not Serializable
  - {id: e, className: *it, properties: [{name: label, ref: oneWay}]}  # there is no way back
  - {id: f, className: *it, properties: [{name: label, ref: absent}]}
  - {id: g, className: *it, paralelism: 2}  # did you mean 'parallelism'?
  - {id: h, className: e2e.flux.Parts$Script, constructorArgs: [jurnal.py]}  # did you mean 'journal.py'?
  - {id: i, className: *it, constructorArgs: [text, "7", "0.5", "yes", SECONDS]}
streams:
  - {from: words, to: a, grouping: {type: FIELDS, args: [wrod]}}  # did you mean 'word'?
  - {from: words, to: b, grouping: {type: ALL, streamId: other}}  # non-existent stream 'other' of 'words'
  - {from: wordz, to: c, grouping: &shuffle {type: SHUFFLE}}  # did you mean 'words'?
  - {from: a, to: d, grouping: *shuffle}
  - {from: words, to: e, grouping: *shuffle}
  - {from: words, to: f, grouping: *shuffle}
  - {from: words, to: g, grouping: *shuffle}
  - {from: words, to: h, grouping: *shuffle}
  - {from: words, to: i, grouping: *shuffle}
