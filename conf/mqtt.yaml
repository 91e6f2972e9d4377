# narxd-mqtt's settings. Check a change with `narxd-mqtt --config FILE --check`.

broker: mqtt://127.0.0.1:1883

# For TLS, use mqtts://. Without ca_file, the system's authorities are trusted.
#ca_file: /etc/narxd/broker-ca.pem
# The service reads the password from /etc/credstore/narxd-mqtt.password.
#username: narxd

# Messages wait on disk while narxd is away, up to this many bytes.
#spool_bytes: 1073741824

# Messages such as {"power": 0.7, "temperature": 20.4}
samples:
  - topic: cell/oven
    session: oven
    format: json
    settings: {inputs: [power], outputs: [temperature]}

feeds:
  - {session: oven, topic: "narxd/{session}/predictions"}
  - {session: oven, topic: "narxd/{session}/tests", topics: [tests]}
