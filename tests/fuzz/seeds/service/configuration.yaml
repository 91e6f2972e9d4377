#
socket: /run/narxd/narxd.sock
listen: "[::1]:6279"
http: 127.0.0.1:6280
log: debug
limits: {sessions: 10, idle_s: 0.5}
journal: {days: 7}
sessions:
  oven: &oven {inputs: [power], outputs: [temperature]}
  twin: *oven
ports:
  - {session: oven, listen: "tcp://0.0.0.0:9001", allow: [10.0.0.0/8, "::1"], format: text}
  - {session: twin, listen: "udp://127.0.0.1:9002", format: packed, byte_order: big,
     fields: [power: f32, temperature: f64], reply: true}
forward:
  - {session: oven, to: "udp://127.0.0.1:9870", format: json}
