settings: {outputs: [y], lags: {na: 2}, model: {family: higher-order}, seed: 2}
before: [plant: 100, adopt: {}]
after: [plant: 10, linearize: {}]
