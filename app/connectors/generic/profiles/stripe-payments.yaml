name: Stripe payments
source: Stripe
recognize: [id, [Created (UTC), Created date (UTC)], Amount, Amount Refunded]
columns_vary: true
timezone: UTC
columns:
  order_id: id
  customer_id: Customer ID
  email: Customer Email
  transaction_at: [Created (UTC), Created date (UTC)]
  # Converted Amount is in the currency of the payout, not of the sale.
  line_amount: Amount
  currency: Currency
  status: Status
  # A payment with a refund can still say Paid.
  line_refunded: Amount Refunded
  refunded_at: Refunded date (UTC)
  charged_back:
    column: Disputed Amount
    # A warning is an inquiry, which moves no money.
    unless: {Dispute Status: [won, prevented, warning_needs_response, warning_under_review, warning_closed]}
  charged_back_at: Dispute Date (UTC)
  card_brand: Card Brand
  country: Card Address Country
  utm_source: UTM Source
  utm_medium: UTM Medium
  utm_campaign: UTM Campaign
  utm_content: UTM Content
  utm_term: UTM Term
rules:
  - {when: {Mode: test}, then: test}
  - {when: {Status: [failed, blocked]}, then: declined}
  - {when: {Status: [canceled, cancelled]}, then: voided}
  - {when: {Captured: "false"}, then: pending}
  - when: {Status: [uncaptured, incomplete, processing, requires_payment_method, requires_action, requires_capture]}
    then: pending
