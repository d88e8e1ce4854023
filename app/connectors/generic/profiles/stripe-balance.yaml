name: Stripe balance history
source: Stripe
recognize: [id, Type, Source, Amount, Fee, Created (UTC)]
columns_vary: true
timezone: UTC
columns:
  # The file names no order or customer. Source is the charge or refund behind the line.
  order_id: [Source, id]
  txn_id: id
  transaction_at: Created (UTC)
  line_amount: Amount
  currency: Currency
  type: Type
# An adjustment may be a dispute, its reversal or a correction, so the import asks about it.
rules:
  - when:
      Type:
        - stripe_fee
        - stripe_fx_fee
        - tax_fee
        - network_cost
        - payout_cancel
        - payout_failure
        - topup
        - topup_reversal
        - reserve_transaction
        - reserved_funds
    then: skip
