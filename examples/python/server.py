"""Serves a page with Casement's chat, and gives it tokens. The secret key never leaves this process."""

import html
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from urllib.parse import urlsplit

from tencentcloud.adp.v20260520 import adp_client, models
from tencentcloud.common.credential import Credential
from tencentcloud.common.exception import TencentCloudSDKException
from tencentcloud.common.profile.client_profile import ClientProfile
from tencentcloud.common.profile.http_profile import HttpProfile

CASEMENT = urlsplit(os.environ.get("CASEMENT_URL", "http://127.0.0.1:7340"))
PORT = int(os.environ.get("PORT", "8000"))
PAGE = Template(Path(__file__).with_name("index.html").read_text(encoding="utf-8"))

client = adp_client.AdpClient(
    Credential("example", os.environ["CASEMENT_SECRET_KEY"]),
    "",
    ClientProfile(httpProfile=HttpProfile(protocol=CASEMENT.scheme, endpoint=CASEMENT.netloc)),
)


def page(user):
    """The chat, opened at the user's latest conversation."""
    request = models.DescribeConversationListRequest()
    request.UserId = user
    request.Limit = 1
    latest = client.DescribeConversationList(request).ConversationList
    conversation = latest[0].ConversationId if latest else ""
    return PAGE.substitute(server=f"{CASEMENT.scheme}://{CASEMENT.netloc}", conversation=html.escape(conversation))


def token(user):
    # The SDK has no method for an action that Casement adds, so it is called by name.
    return client.call_json("CreateUserToken", {"UserId": user, "ExpiresIn": 900})["Response"]["Token"]


class Handler(BaseHTTPRequestHandler):
    # A real backend takes the user from its own sign-in.
    user = "ada"

    def do_GET(self):
        self.route("/", page, "text/html")

    def do_POST(self):
        self.route("/token", token, "text/plain")

    def route(self, path, make, media_type):
        if urlsplit(self.path).path != path:
            return self.send_error(404)
        try:
            body = make(self.user).encode()
        except TencentCloudSDKException as error:
            return self.send_error(502, "The call to Casement failed", f"{error.code}: {error.message}")
        self.send_response(200)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    print(f"Open http://localhost:{PORT}", flush=True)
    server.serve_forever()
