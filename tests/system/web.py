"""An HTTP client for narxd, written from docs/reference/http.md alone."""

import http.client
import json
import socket
import ssl
from urllib.parse import urlencode

from harness import PATIENCE_S, Refused

HTTP = {"http": "127.0.0.1:0"}


class Web:
    """One connection, with the daemon's token of this kind. `authority` is for HTTPS."""

    def __init__(self, daemon, kind="write", authority=None):
        tokens = daemon.tokens()
        self.address, self.token = tokens["https" if authority else "http"], tokens[kind]
        if authority:
            self.link = http.client.HTTPSConnection(
                self.address, timeout=PATIENCE_S,
                context=ssl.create_default_context(cafile=authority))
        else:
            self.link = http.client.HTTPConnection(self.address, timeout=PATIENCE_S)
        daemon.clients.append(self.link)

    def begin(self, method, path, body=None, headers=None):
        """A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        self.link.request(method, path, body, {k: v for k, v in headers.items() if v is not None})
        return self.link.getresponse()

    def send(self, *arguments, **options):
        """Returns the response, with its `body` read."""
        response = self.begin(*arguments, **options)
        response.body = response.read()
        return response

    def call(self, method, /, headers=None, **parameters):
        response = self.send("POST", f"/api/{method}", json.dumps(parameters), headers)
        reply = json.loads(response.body)
        if response.status != 200:
            raise Refused(reply["error"])
        return reply

    def feed(self, headers=None, **query):
        response = self.begin("GET", f"/feed?{urlencode(query)}", None, headers)
        assert response.status == 200, response.read()
        assert response.getheader("Content-Type") == "text/event-stream"
        return Feed(response)

    def raw_socket(self):
        host, port = self.address.rsplit(":", 1)
        return socket.create_connection((host, int(port)), PATIENCE_S)


class Feed:
    def __init__(self, response):
        self.response, self.last_id = response, None

    def block(self):
        """The fields of the next event or comment, or None at the end of the stream."""
        fields = {}
        while (line := self.response.readline().decode()) not in ("\n", ""):
            name, _, value = line.partition(":")
            fields[name] = value.strip()
        self.last_id = fields.get("id", self.last_id)
        return fields or None

    def event(self, *names):
        """The data of the next event that has one of these names."""
        while (fields := self.block()).get("event") not in names:
            pass
        return json.loads(fields["data"])
