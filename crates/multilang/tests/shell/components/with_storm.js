// Components on Storm's own storm.js. The first argument names the class.
const storm = require("storm");

class Lines extends storm.Spout {
  initialize(conf, context, done) {
    this.left = [...conf.lines];
    this.pending = 0;
    setTimeout(done, 20);
  }

  activate(done) {
    done();
  }

  nextTuple(done) {
    if (this.isBusy) throw new Error("two turns at once");
    if (this.left.length === 0) return this.pending === 0 ? process.exit(0) : done();
    this.isBusy = true;
    this.pending += 1;
    this.emit({ tuple: [this.left.pop()], id: `line-${this.left.length}` }, (tasks) => {
      this.log(`sent to [${tasks}]`);
      this.isBusy = false;
      done();
    });
  }

  ack(id, done) {
    this.pending -= 1;
    done();
  }
}

class Split extends storm.BasicBolt {
  process(tuple, done) {
    if (tuple.isTickTuple()) return done();
    const words = tuple.values[0].split(" ");
    let left = words.length;
    for (const word of words) {
      this.emit({ tuple: [word], anchorTupleId: tuple.id }, () => --left || done());
    }
  }
}

new { Lines, Split, Unfinished: storm.Spout }[process.argv[2]]().run();
