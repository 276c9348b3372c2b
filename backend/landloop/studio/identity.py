"""How the Label Studio that `up` starts shows that it is ours, before it is sent a token or a password.

Its port is no proof: any program can take that while Label Studio starts, restarts or is stopped.
"""

import hmac

PROOF_ROUTE = "/landloop/proof/"
"""A challenge follows, and the answer is its `proof`."""
SECRET_VARIABLE = "LANDLOOP_STUDIO_SECRET"


def proof(secret: str, challenge: str) -> str:
    return hmac.digest(secret.encode(), challenge.encode(), "sha256").hex()
