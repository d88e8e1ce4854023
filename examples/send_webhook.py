"""Send a JSON file to a generic connector as a signed webhook.

Usage: SECRET=whsec_... python examples/send_webhook.py URL FILE
"""

import os
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path

import httpx
from standardwebhooks import Webhook

url, file = sys.argv[1:]
body = Path(file).read_text(encoding="utf-8")
message_id = uuid.uuid4().hex
now = datetime.now(UTC)
headers = {
    "webhook-id": message_id,
    "webhook-timestamp": str(int(now.timestamp())),
    "webhook-signature": Webhook(os.environ["SECRET"]).sign(message_id, now, body),
}
reply = httpx.post(url, content=body, headers=headers)
print(reply.status_code, reply.text)
sys.exit(reply.is_error)
