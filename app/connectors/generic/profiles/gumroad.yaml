name: Gumroad sales
recognize: [Purchase ID, Purchase Email, Sale Price ($)]
columns_vary: true
currency: USD
timezone: UTC
columns:
  order_id: Purchase ID
  # Buyer Email is blank for a buyer without an account.
  email: Purchase Email
  transaction_at: Purchase Date
  time_of_day: Purchase Time (UTC timezone)
  line_amount: Sale Price ($)
  line_refunded:
    column: Partial Refund ($)
    unless: {"Fully Refunded?": ["1", "true"]}
  product_id: Product ID
  product_name: Item Name
  tax: Taxes ($)
  shipping: Shipping ($)
rules:
  - {when: {"Disputed?": ["1", "true"]}, unless: {"Dispute Won?": ["1", "true"]}, then: charged_back}
  - {when: {"Fully Refunded?": ["1", "true"]}, then: refunded}
  - {when: {"Recurring Charge?": ["1", "true"]}, then: rebill}
