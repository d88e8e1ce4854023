"""The status and type words that mean the same at every vendor.

A word that vendors use differently is left out on purpose. An order that is processing is paid in WooCommerce and
unpaid in Stripe, and one that is cancelled may or may not have been charged.
"""

from app.files.profile import normalize_word

_STATUSES = {
    "paid": "paid, complete, completed, succeeded, success, successful, approved, settled, captured, wc completed",
    "pending": "pending, unpaid, pending payment, payment pending, awaiting payment, wc pending",
    "declined": "declined, decline, soft decline, hard decline, failed, failure, payment failed, denied, wc failed",
    "voided": "voided, void",
    "test": "test",
    "refunded": "refunded, fully refunded, wc refunded",
    "charged_back": "charged back",
}
_TYPES = {
    "sale": "sale, charge, payment, purchase, order",
    "upsell": "upsell",
    "rebill": "rebill, renewal",
    "refund": "refund, partial refund, payment refund",
    "chargeback": "chargeback, charge back",
    "skip": "payout, fee, transfer, withdrawal, memo",
}

KNOWN_WORDS = {
    field: {word: result for result, words in results.items() for word in words.split(", ")}
    for field, results in (("status", _STATUSES), ("type", _TYPES))
}
"""For `status` and for `type`, the result that each word stands for."""

USUAL_RESULTS = {"status": "paid", "type": "sale"}
PARTLY_REFUNDED = ("partially refunded", "partial refund", "partly refunded")
"""These are paid, but only where the record also says how much was refunded."""


def translate_word(field: str, word: str, *, has_refunded: bool = False) -> str | None:
    """Give the result that a status or type word stands for, or None if it is not known."""
    word = normalize_word(word)
    if field == "status" and has_refunded and word in PARTLY_REFUNDED:
        return "paid"
    return KNOWN_WORDS[field].get(word)
