name: Amazon date range report
source: Amazon
recognize: [date/time, settlement id, type, order id, product sales]
columns_vary: true
columns:
  order_id: order id
  transaction_at: date/time
  # The report's own total is after fees and withheld tax. These are what the buyer paid.
  line_amount:
    - product sales
    - product sales tax
    - shipping credits
    - shipping credits tax
    - postage credits
    - gift wrap credits
    - giftwrap credits tax
    - Regulatory Fee
    - Tax On Regulatory Fee
    - promotional rebates
    - promotional rebates tax
    - sales tax collected
  quantity: quantity
  type: type
  product_id: sku
  product_name: description
  tax: [product sales tax, shipping credits tax, giftwrap credits tax, Tax On Regulatory Fee, promotional rebates tax]
  shipping: [shipping credits, postage credits]
rules:
  - {when: {type: Chargeback Refund}, then: chargeback}
  - {when: {type: A-to-z Guarantee Claim}, then: refund}
  - when: {type: [Service Fee, FBA Inventory Fee, FBA Customer Return Fee, Shipping Services, Deal Fee, Debt]}
    then: skip
