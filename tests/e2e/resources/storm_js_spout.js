// A spout on Storm's own storm.js, with strings as message ids.
"use strict";

const fs = require("node:fs");
const storm = require("./storm");

class Numbers extends storm.Spout {
  initialize(conf, context, done) {
    this.next = 0;
    this.record = (entry) => {
      const line = JSON.stringify({ component: context.componentid, task: context.taskid, ...entry });
      fs.appendFileSync(`${conf["e2e.directory"]}/journal.jsonl`, `${line}\n`);
    };
    done();
  }

  activate(done) {
    done();
  }

  deactivate(done) {
    done();
  }

  nextTuple(done) {
    if (this.next === 10) {
      setTimeout(done, 20);
      return;
    }
    const n = this.next++;
    this.emit({ tuple: [n, "żółć 😀"], id: `id ${n}` }, (tasks) => {
      this.record({ kind: "emitted", tasks });
      done();
    });
  }

  ack(id, done) {
    this.record({ kind: "ack", id });
    done();
  }

  fail(id, done) {
    this.record({ kind: "fail", id });
    done();
  }
}

new Numbers().run();
