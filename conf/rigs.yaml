# Two rigs that need no client, and a viewer: narxd --config conf/rigs.yaml
sessions:
  engine: {inputs: [rack], outputs: [speed], lags: {na: 2, nb: 3, nk: 1}}
  oven: {inputs: [power], outputs: [temperature]}

ports:
  # Try it with: echo 0.7,20.4 | nc -N 127.0.0.1 9001
  - {session: oven, listen: "tcp://127.0.0.1:9001", format: text, fields: [power, temperature]}

  # 20 bytes a sample. The reply holds the counter and the predicted speed.
  # For a rig on another machine, listen on 0.0.0.0 and add its address, as in allow: [192.168.1.20].
  - {session: engine, listen: "udp://127.0.0.1:9002", format: packed, byte_order: big,
     fields: [counter: u32, rack: f64, speed: f64], reply: true}

forward:
  # To PlotJuggler's UDP server.
  - {session: engine, to: "udp://127.0.0.1:9870", format: json}
