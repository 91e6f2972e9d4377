# A test cell with two plants, run by an ordinary user: narxd --config conf/test-cell.yaml
listen: 127.0.0.1:6279

sessions:
  # Nothing but the channels is needed.
  oven: {inputs: [power], outputs: [temperature]}

  # Speed depends on its last 2 values, and on 3 values of the rack from 1 sample ago.
  engine:
    inputs: [rack]
    outputs: [speed]
    lags: {na: 2, nb: 3, nk: 1}

# Raise the `silent` event when a rig has sent nothing for this long.
silence_s: 2

journal: {days: 7}
