settings:
  inputs: [u]
  outputs: [y]
  from: {format: narxd-model, version: 1, inputs: [u], outputs: [y], lags: {na: 1, nb: 1, nk: 1},
    model: {family: linear, weights: [0.6, 1, 0]},
    scaling: {center: [0, 0], matrix: [[1, 0, 0], [0, 1, 0], [0, 0, 0]], gain: [1]}}
before: [plant: 20]
after: [plant: 10, adopt: {model: {format: narxd-model, version: 1, inputs: [u], outputs: [y],
  lags: {na: 1, nb: 1, nk: 0}, model: {family: polynomial, terms: [[0], [0, 1]], weights: [1, 2, 3]}}},
  plant: 10]
