"""A sender of Standard Webhooks, written from the scheme so as not to share code with the receiver."""

import base64
import hmac
import json
import time
import uuid

_KEY = b"twenty-four bytes of key"
SECRET = f"whsec_{base64.b64encode(_KEY).decode()}"


def webhook(document, message_id=None, key=_KEY, age=0):
    body = document if isinstance(document, bytes) else json.dumps(document).encode()
    message_id, timestamp = message_id or uuid.uuid4().hex, str(int(time.time()) - age)
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return body, {
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
