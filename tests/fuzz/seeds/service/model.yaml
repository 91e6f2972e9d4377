- push: {session: oven, samples: PLANT}
  freeze: {session: oven}
  status: {session: oven, brief: false}
  export: {session: oven}
- import: {session: copy, data: EXPORTED}
- forecast: {session: copy, steps: 3}
- {release: {session: oven}, describe: {}, tokens: {}}
