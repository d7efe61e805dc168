// A bolt on Storm's own storm.js. It fails the number 2 and labels the rest.
"use strict";

const storm = require("./storm");

class Label extends storm.BasicBolt {
  process(input, done) {
    if (input.values[0] === 2) {
      done(new Error("two"));
    } else {
      this.emit({ tuple: [...input.values, input.component], anchorTupleId: input.id }, () => done());
    }
  }
}

new Label().run();
