settings: {outputs: [y], lags: {na: 2}, model: {family: neuro-fuzzy}, seed: 2}
before: [plant: 100, adopt: {}]
after: [plant: 10, linearize: {}]
