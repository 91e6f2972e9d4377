settings: {inputs: [u], outputs: [y, z], time: t, preset: textbook, lags: {na: 1, nb: 1, nk: 1},
  model: {hidden: [2, 2]}, learner: {method: parallel-rpe, forgetting: {start: 0.9, rate: 0.9}}}
before: [plant: 60, set: {settings: {learner: {p0: 10, forgetting: 0.5}, validation: {window: 50}}}]
after: [plant: 30, reset: {what: covariance}, model: {}]
