# narxd-nats's settings. Check a change with `narxd-nats --config FILE --check`.

# This machine's own server first. For TLS, use tls://.
servers:
  - nats://127.0.0.1:4222
  #- nats://second.example:4222
  #- nats://third.example:4222

# Without ca_file, the system's authorities are trusted.
#ca_file: /etc/narxd/nats-ca.pem
# The service reads the password from /etc/credstore/narxd-nats.password.
#username: narxd

# How many servers hold each stream. 1 lets you try it with a single server.
#replicas: 3
# Each shard's room for samples, and again for results, on each of those servers.
#stream_bytes: 268435456
