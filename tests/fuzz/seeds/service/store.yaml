- stored:
- hello: {producer: p}
- push: {session: oven, samples: PLANT, offset: 0}
  checkpoint: {session: oven, name: a}
- push: {session: oven, samples: PLANT, offset: 50}
  rollback: {session: oven, name: a}
  sync: {session: oven}
- results: {session: oven, from: 10, count: 5}
  subscribe: {session: oven, from: 90, packed: true}
  journal: {session: oven, after: 0}
  checkpoints: {session: oven}
  backup: {offset: 0}
