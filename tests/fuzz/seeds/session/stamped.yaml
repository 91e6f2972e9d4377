settings: {inputs: [u], outputs: [y], counter: n, reorder: 2, wrap: 256, decimate: 2, ahead: 3,
  lags: {na: 1, nb: {u: 2}, nk: 0, nc: 1}, model: {family: linear}}
before: [plant: 90, sample: [93, 1, 1], sample: [91, 1, 1]]
after: [sample: [0, 1, 1], flush: {}, freeze: {}, plant: 20, resume: {}, reset: {what: all}]
