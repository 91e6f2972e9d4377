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
