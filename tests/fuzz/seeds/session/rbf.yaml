settings: {outputs: [y], lags: {na: 2}, model: {family: rbf}, seed: 2, learner: {method: backprop, rate: 0.1}}
before: [plant: 100, adopt: {}]
after: [plant: 10, linearize: {}]
