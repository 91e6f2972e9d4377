# narxd's settings. Each line that is commented out shows an example or the default.
# Check a change with `narxd --config FILE --check`, and apply it with SIGHUP.

#socket: /run/narxd/narxd.sock
#state: /var/lib/narxd

# Both are off unless given, and need a token even on loopback.
#listen: 127.0.0.1:6279
#http: 127.0.0.1:6280
# For HTTPS, add `web: {cert_file: /etc/narxd/cert.pem, key_file: /etc/narxd/key.pem}`.

#log: info

# History is dropped when it is past either bound. Models are never dropped.
#journal:
#  bytes: 4294967296
#  days: 30

# Sessions to open at start. Clients can open others.
#sessions:
#  oven: {inputs: [power], outputs: [temperature]}
