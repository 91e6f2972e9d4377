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
- results: {session: oven, from: 3, to: 90, buckets: 7, packed: true}
  events: {session: oven, from: 0, since: 1, count: 2}
  subscribe: {session: oven, from: 50, from_event: 1}
  forecast: {session: oven, steps: 3}
  rollback: {session: oven, name: a, keep_lags: true}
- results: {session: oven, since: 5, until: 1e12, clock: received}
