// Sends requests to the HTTP server of a new service, on one connection.
//
// A line "%" separates them. Each is "METHOD PATH", a line of one more header, then the body; the
// version, the host, the token and the length are added, so that most inputs get past
// libmicrohttpd.
#pragma once

void http_talk(char *requests);
