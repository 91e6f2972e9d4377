- hello: {protocol: 1, producer: p}
- subscribe: {session: "*", topics: [predictions, tests, events], every: 2, interval_ms: 10}
- open: {session: b, settings: {inputs: [u], outputs: [y], counter: n}}
- push: {session: b, samples: [[0, 1, 2], [2, ~, 1]], results: true, offset: 0}
  flush: {session: b}
  delete: {session: b}
- {list: {session: "o*"}, events: {session: oven}, unsubscribe: {subscription: 1}, health: {}}
